# A preview's table, with an item in it, is deleted with its volume and its user pool
resource "aws_dynamodb_table" "this" {
  count        = local.before ? 1 : 0
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_dynamodb_table_item" "this" {
  count      = local.before ? 1 : 0
  table_name = aws_dynamodb_table.this[0].name
  hash_key   = "id"
  item       = jsonencode({ id = { S = "1" } })
}

resource "aws_ebs_volume" "this" {
  count             = local.before ? 1 : 0
  availability_zone = "eu-west-1a"
  size              = 1
}

resource "aws_cognito_user_pool" "this" {
  count = local.before ? 1 : 0
  name  = var.name
}
