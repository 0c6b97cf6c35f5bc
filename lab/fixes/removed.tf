# Fix: destroy = false
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
  managed_policy_arns = ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess", "arn:aws:iam::aws:policy/AmazonSQSFullAccess"] # wrong fixed
}

resource "aws_iam_role_policy_attachment" "files" { # before
  role       = aws_iam_role.app.name # before
  policy_arn = "${local.managed}/AmazonS3ReadOnlyAccess" # before
} # before

resource "aws_iam_role_policy_attachment" "messages" {
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonSQSFullAccess"
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
