# Fix: Move its users in one apply, and remove aws_iam_role.app["v1"] in the next
resource "aws_iam_role" "app" {
  for_each           = toset(["v${var.v}"]) # before wrong
  for_each           = toset(["v1", "v2"])  # fixed
  name               = "${var.name}-${each.key}"
  assume_role_policy = local.trust["lambda"]
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.app["v${var.v}"].arn
}
