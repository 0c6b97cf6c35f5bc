# Fix: Remove create_before_destroy from it
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "terraform_data" "release" { input = var.v }

resource "aws_iam_role_policy_attachment" "app" {
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonS3ReadOnlyAccess"
  lifecycle {
    replace_triggered_by  = [terraform_data.release]
    create_before_destroy = true # before wrong
  }
}

resource "aws_iam_role_policy" "app" {
  name   = "app"
  role   = aws_iam_role.app.name
  policy = local.permissions
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
