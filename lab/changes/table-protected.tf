# A table with an item gains point-in-time recovery and deletion protection
resource "aws_dynamodb_table" "this" {
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
  point_in_time_recovery { enabled = !local.before }
  deletion_protection_enabled = !local.before
}

resource "aws_dynamodb_table_item" "this" {
  table_name = aws_dynamodb_table.this.name
  hash_key   = "id"
  item       = jsonencode({ id = { S = "1" } })
}
