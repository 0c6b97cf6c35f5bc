# Fix: take that whole list out of the code
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
  managed_policy_arns = local.before ? ["${local.managed}/AmazonS3ReadOnlyAccess", "${local.managed}/AmazonSQSFullAccess"] : ["${local.managed}/AmazonSQSFullAccess"] # before wrong
}

resource "aws_iam_role_policy_attachment" "files" {
  count      = local.before ? 0 : 1
  role       = aws_iam_role.app.name
  policy_arn = "${local.managed}/AmazonS3ReadOnlyAccess"
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
