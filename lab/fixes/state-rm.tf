# Fix: terraform state rm
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy_attachment" "old" {
  count      = local.before ? 2 : 1
  role       = aws_iam_role.app.name
  policy_arn = ["${local.managed}/AmazonSQSFullAccess", "${local.managed}/AmazonS3ReadOnlyAccess"][count.index]
}

resource "aws_iam_role_policy_attachment" "files" {
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonS3ReadOnlyAccess"
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
