# A topic moves to a new key, and a subscriber and a dead-letter queue are renamed
resource "aws_kms_key" "this" {
  for_each = toset([local.versioned])
}

resource "aws_sns_topic" "this" {
  name              = var.name
  kms_master_key_id = aws_kms_key.this[local.versioned].id
}

resource "aws_sqs_queue" "letters" { name = "${local.versioned}-letters" }

resource "aws_sqs_queue" "stays" {
  name           = var.name
  redrive_policy = jsonencode({ deadLetterTargetArn = aws_sqs_queue.letters.arn, maxReceiveCount = 3 })
}

resource "aws_sqs_queue" "subscriber" { name = local.versioned }

resource "aws_sns_topic_subscription" "this" {
  topic_arn = aws_sns_topic.this.arn
  protocol  = "sqs"
  endpoint  = aws_sqs_queue.subscriber.arn
}
