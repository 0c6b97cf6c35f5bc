# Fix: Move aws_cloudwatch_event_target.app off it in the same change, by a reference and not a literal ARN
resource "aws_sqs_queue" "app" {
  name = local.versioned
  lifecycle { create_before_destroy = true }
}

resource "aws_cloudwatch_event_rule" "app" {
  name                = var.name
  schedule_expression = "rate(1 hour)"
}

resource "aws_cloudwatch_event_target" "app" {
  rule = aws_cloudwatch_event_rule.app.name
  arn  = "arn:aws:sqs:eu-west-1:111122223333:reference-v1" # wrong
  arn  = aws_sqs_queue.app.arn                             # before fixed
}
