# Fix: a for_each whose keys are its policy_arn
locals {
  policies = concat(local.before ? ["${local.managed}/AmazonS3ReadOnlyAccess"] : [], ["${local.managed}/AmazonSQSFullAccess", "${local.managed}/AmazonSNSFullAccess"])
}

resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy_attachment" "app" {
  role       = aws_iam_role.app.name
  count      = length(local.policies)      # before wrong
  policy_arn = local.policies[count.index] # before wrong
  for_each   = toset(local.policies)       # fixed
  policy_arn = each.key                    # fixed
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app.arn
}
