# A role that another role trusts is renamed, and the trust policy follows
resource "aws_iam_role" "caller" {
  name               = local.versioned
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role" "admin" {
  name = var.name
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { AWS = aws_iam_role.caller.arn } }]
  })
}
