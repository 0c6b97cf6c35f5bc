# A user of each service's resources. A new `release` replaces every target, creating it first, and the users follow.
# lab/checks.py then has the users ignore the change, as one that holds a literal ARN would.
variable "release" { default = 1 }

locals {
  name        = "app-v${var.release}"
  from_now_on = toset([for release in range(var.release, 4) : "app-v${release}"])
}

module "network" { source = "./network" }

resource "aws_iam_role" "renamed" {
  for_each           = toset(["apigateway", "cloudformation", "lambda", "states"])
  name               = "${each.key}-v${var.release}"
  assume_role_policy = local.trust[each.key]
  lifecycle { create_before_destroy = true }
}

resource "aws_iam_role" "steady" {
  for_each           = toset(["ec2", "eks", "lambda", "sagemaker"])
  name               = each.key
  assume_role_policy = local.trust[each.key]
}
