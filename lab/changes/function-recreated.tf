# A function is made again under its name, and `replace_triggered_by` puts its permission back
module "role" {
  source = "../modules/role"
  name   = var.name
}

resource "terraform_data" "generation" { input = var.v }

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = module.role.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  lifecycle { replace_triggered_by = [terraform_data.generation] }
}

resource "aws_cloudwatch_event_rule" "this" {
  name                = var.name
  schedule_expression = "rate(1 hour)"
}

resource "aws_cloudwatch_event_target" "this" {
  rule = aws_cloudwatch_event_rule.this.name
  arn  = aws_lambda_function.this.arn
}

resource "aws_lambda_permission" "this" {
  function_name = aws_lambda_function.this.function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.this.arn
  lifecycle { replace_triggered_by = [aws_lambda_function.this] }
}
