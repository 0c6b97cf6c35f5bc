resource "aws_lambda_function" "user" {
  function_name = "user"
  role          = aws_iam_role.renamed["lambda"].arn
  runtime       = "python3.13"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
}

resource "aws_lambda_function" "target" {
  function_name = local.name
  role          = aws_iam_role.steady["lambda"].arn
  runtime       = "python3.13"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  lifecycle { create_before_destroy = true }
}

resource "aws_cloudwatch_event_rule" "user" {
  name                = "hourly"
  schedule_expression = "rate(1 hour)"
}

resource "aws_cloudwatch_event_target" "user" {
  rule      = aws_cloudwatch_event_rule.user.name
  target_id = "function"
  arn       = aws_lambda_function.target.arn
}

resource "aws_scheduler_schedule" "user" {
  name                = "daily"
  schedule_expression = "rate(1 day)"
  flexible_time_window { mode = "OFF" }
  target {
    arn      = aws_lambda_function.target.arn
    role_arn = aws_iam_role.steady["lambda"].arn
  }
}

resource "aws_sqs_queue" "target" {
  for_each = local.from_now_on
  name     = each.key
}

resource "aws_lambda_event_source_mapping" "user" {
  function_name    = aws_lambda_function.user.arn
  event_source_arn = aws_sqs_queue.target[local.name].arn
}

resource "aws_s3_bucket" "user" { bucket = "uploads" }

resource "aws_s3_bucket_notification" "user" {
  bucket = aws_s3_bucket.user.id
  lambda_function {
    lambda_function_arn = aws_lambda_function.target.arn
    events              = ["s3:ObjectCreated:*"]
  }
}

resource "aws_sfn_state_machine" "user" {
  name       = "checkout"
  role_arn   = aws_iam_role.renamed["states"].arn
  definition = jsonencode({ StartAt = "Done", States = { Done = { Type = "Succeed" } } })
}
