# A topic moves to a new key, and the old key is deleted
resource "aws_kms_key" "this" {
  for_each    = toset([local.versioned])
  description = each.key
  lifecycle { create_before_destroy = true }
}

resource "aws_sns_topic" "this" {
  name              = var.name
  kms_master_key_id = aws_kms_key.this[local.versioned].arn
}
