variable "role" {}

resource "aws_lambda_function" "this" {
  function_name = "orders"
  role          = var.role
  runtime       = "python3.12"
  handler       = "index.handler"
  filename      = "code.zip"
}
