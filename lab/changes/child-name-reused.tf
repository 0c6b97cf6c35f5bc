# A log stream leaves one group, and another group gets one of the same name
resource "aws_cloudwatch_log_group" "this" {
  count = 2
  name  = "${var.name}-${count.index}"
}

resource "aws_cloudwatch_log_stream" "this" {
  for_each       = toset([local.versioned])
  name           = "app"
  log_group_name = aws_cloudwatch_log_group.this[var.v - 1].name
}
