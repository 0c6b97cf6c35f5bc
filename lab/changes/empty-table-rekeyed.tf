# A table that holds nothing yet gets another key, which replaces it
resource "aws_dynamodb_table" "this" {
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = local.versioned
  attribute {
    name = local.versioned
    type = "S"
  }
}
