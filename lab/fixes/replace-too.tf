# Fix: lifecycle { replace_triggered_by = [aws_lambda_function.app.id] }
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "terraform_data" "release" { input = var.v }

resource "aws_lambda_function" "app" {
  function_name = var.name
  role          = aws_iam_role.app.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  lifecycle { replace_triggered_by = [terraform_data.release] }
}

resource "aws_lambda_permission" "app" {
  function_name = aws_lambda_function.app.function_name
  statement_id  = "s3"
  action        = "lambda:InvokeFunction"
  principal     = "s3.amazonaws.com"
  lifecycle { replace_triggered_by = [aws_lambda_function.app.id] } # fixed
}
