# A schedule's role is renamed, deleting first
resource "aws_iam_role" "this" {
  name               = local.versioned
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy" "this" {
  role   = aws_iam_role.this.name
  policy = local.permissions
}

resource "aws_sns_topic" "this" { name = var.name }

resource "aws_scheduler_schedule" "this" {
  name                = var.name
  schedule_expression = "rate(1 day)"
  flexible_time_window { mode = "OFF" }
  target {
    arn      = aws_sns_topic.this.arn
    role_arn = aws_iam_role.this.arn
  }
}
