# A second table is made beside one with an item, and the function moves to it
resource "aws_dynamodb_table" "blue" {
  name         = "${var.name}-blue"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_dynamodb_table_item" "this" {
  table_name = aws_dynamodb_table.blue.name
  hash_key   = "id"
  item       = jsonencode({ id = { S = "1" } })
}

resource "aws_dynamodb_table" "green" {
  count        = local.before ? 0 : 1
  name         = "${var.name}-green"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "order"
  attribute {
    name = "order"
    type = "S"
  }
}

module "role" {
  source = "../modules/role"
  name   = var.name
}

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = module.role.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  environment { variables = { STORE = local.before ? aws_dynamodb_table.blue.name : aws_dynamodb_table.green[0].name } }
}
