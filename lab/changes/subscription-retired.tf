# A queue stays, and its subscription goes with the policy that allowed it
resource "aws_sns_topic" "this" { name = var.name }
resource "aws_sqs_queue" "this" { name = var.name }

resource "aws_sqs_queue_policy" "this" {
  count     = local.before ? 1 : 0
  queue_url = aws_sqs_queue.this.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "sns.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.this.arn
    }]
  })
}

resource "aws_sns_topic_subscription" "this" {
  count     = local.before ? 1 : 0
  topic_arn = aws_sns_topic.this.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.this.arn
}
