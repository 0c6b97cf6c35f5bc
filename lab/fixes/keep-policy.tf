# Fix: Keep what aws_iam_role_policy.app[0] grants, or put another policy in its place
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy" "app" {
  name   = "app"
  role   = aws_iam_role.app.name
  policy = local.permissions
  count  = local.before ? 1 : 0 # before wrong
  count  = 1                    # fixed
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
