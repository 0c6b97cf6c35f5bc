# Fix: If only its address has changed, say so
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy_attachment" "old" { # before
  for_each   = toset(["${local.managed}/AmazonS3ReadOnlyAccess", "${local.managed}/AmazonSQSFullAccess"]) # before
  role       = aws_iam_role.app.name # before
  policy_arn = each.value # before
} # before

resource "aws_iam_role_policy_attachment" "files" {
  count      = local.before ? 0 : 1
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonS3ReadOnlyAccess"
}

resource "aws_iam_role_policy_attachment" "messages" {
  count      = local.before ? 0 : 1
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonSQSFullAccess"
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
