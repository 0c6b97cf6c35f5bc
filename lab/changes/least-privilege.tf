# A managed policy gives way to a new one of the team's own, whose ARN the plan does not know
resource "aws_iam_role" "this" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy_attachment" "managed" {
  count      = local.before ? 1 : 0
  role       = aws_iam_role.this.name
  policy_arn = "${local.managed}/AdministratorAccess"
}

resource "aws_iam_policy" "own" {
  count  = local.before ? 0 : 1
  name   = var.name
  policy = local.permissions
}

resource "aws_iam_role_policy_attachment" "own" {
  count      = local.before ? 0 : 1
  role       = aws_iam_role.this.name
  policy_arn = aws_iam_policy.own[0].arn
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.this.arn
}
