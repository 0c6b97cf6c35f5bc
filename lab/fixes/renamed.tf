# Fix: to   = aws_lambda_function.new[0]
resource "aws_iam_role" "old" { # before
resource "aws_iam_role" "new" { # wrong fixed
  count              = 1
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_lambda_function" "old" { # before
  role = aws_iam_role.old[0].arn # before
resource "aws_lambda_function" "new" { # wrong fixed
  role = aws_iam_role.new[0].arn # wrong fixed
  count         = 1
  function_name = var.name
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
}

resource "aws_cloudwatch_log_group" "this" {
  count    = 1 # before
  for_each = toset(["app"]) # wrong fixed
  name     = "/aws/lambda/${var.name}"
}
