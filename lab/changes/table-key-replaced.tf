# A table moves to a new key, and the old key is deleted
resource "aws_kms_key" "this" {
  for_each    = toset([local.versioned])
  description = each.key
  lifecycle { create_before_destroy = true }
}

resource "aws_dynamodb_table" "this" {
  name         = var.name
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"
  attribute {
    name = "id"
    type = "S"
  }
  server_side_encryption {
    enabled     = true
    kms_key_arn = aws_kms_key.this[local.versioned].arn
  }
}
