# A bucket's notification moves to a new queue, and it moves to a new key while the old one stays
resource "aws_sqs_queue" "this" { name = local.versioned }
resource "aws_kms_key" "this" { count = local.before ? 1 : 2 }
resource "aws_s3_bucket" "this" { bucket = var.name }

resource "aws_s3_bucket_notification" "this" {
  bucket = aws_s3_bucket.this.id
  queue {
    queue_arn = aws_sqs_queue.this.arn
    events    = ["s3:ObjectCreated:*"]
  }
}

resource "aws_s3_bucket_server_side_encryption_configuration" "this" {
  bucket = aws_s3_bucket.this.id
  rule {
    apply_server_side_encryption_by_default {
      sse_algorithm     = "aws:kms"
      kms_master_key_id = aws_kms_key.this[local.before ? 0 : 1].arn
    }
  }
}
