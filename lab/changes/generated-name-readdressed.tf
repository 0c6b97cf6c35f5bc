# A role with a generated name gets a new address
resource "aws_iam_role" "this" {
  for_each           = toset([local.versioned])
  name_prefix        = var.name
  assume_role_policy = local.trust["lambda"]
}
