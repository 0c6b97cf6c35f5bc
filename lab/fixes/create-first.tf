# Fix: Set lifecycle { create_before_destroy = true } on aws_iam_role.app and aws_iam_role_policy.app
resource "aws_iam_role" "app" {
  name               = local.versioned
  assume_role_policy = local.trust["lambda"]
  lifecycle { create_before_destroy = true } # fixed
}

resource "aws_iam_role_policy" "app" {
  name   = "app"
  role   = aws_iam_role.app.name
  policy = local.permissions
  lifecycle { create_before_destroy = true } # fixed
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
