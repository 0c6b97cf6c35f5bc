# An alarm loses its actions, and their topic is deleted
resource "aws_sns_topic" "this" {
  count = local.before ? 1 : 0
  name  = var.name
}

resource "aws_cloudwatch_metric_alarm" "this" {
  alarm_name          = var.name
  namespace           = "AWS/Lambda"
  metric_name         = "Errors"
  statistic           = "Sum"
  period              = 60
  evaluation_periods  = 1
  threshold           = 1
  comparison_operator = "GreaterThanThreshold"
  alarm_actions       = aws_sns_topic.this[*].arn
  ok_actions          = aws_sns_topic.this[*].arn
}
