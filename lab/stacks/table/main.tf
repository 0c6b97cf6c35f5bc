variable "key" { default = "pk" }
variable "has_old" { default = true }
variable "has_new" { default = false }

resource "aws_dynamodb_table" "orders" {
  count        = var.has_old ? 1 : 0
  name         = "orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = var.key
  attribute {
    name = var.key
    type = "S"
  }
}

resource "aws_dynamodb_table" "by_id" {
  count        = var.has_new ? 1 : 0
  name         = "orders-by-id"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}
