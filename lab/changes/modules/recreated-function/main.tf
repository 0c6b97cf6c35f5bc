# A function that comes back under its name whenever `v` changes.
variable "name" {}
variable "role" {}
variable "v" {}

resource "terraform_data" "release" { input = var.v }

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = var.role
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  lifecycle { replace_triggered_by = [terraform_data.release] }
}

output "name" { value = aws_lambda_function.this.function_name }
