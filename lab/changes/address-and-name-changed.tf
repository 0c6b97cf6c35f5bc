# A log group gets a new address and a new name at once
resource "aws_cloudwatch_log_group" "old" {
  count = local.before ? 1 : 0
  name  = local.versioned
}

resource "aws_cloudwatch_log_group" "new" {
  count = local.before ? 0 : 1
  name  = local.versioned
}
