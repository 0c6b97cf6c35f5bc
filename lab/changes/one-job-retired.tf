# One of three scheduled functions leaves a `for_each`, with its role and rule
locals {
  jobs = toset([for job in local.before ? ["a", "b", "c"] : ["a", "c"] : "${var.name}-${job}"])
}

module "role" {
  source   = "../modules/role"
  for_each = local.jobs
  name     = each.key
}

module "function" {
  source   = "../modules/function"
  for_each = local.jobs
  name     = each.key
  role     = module.role[each.key].arn
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each            = local.jobs
  name                = each.key
  schedule_expression = "rate(1 hour)"
}

resource "aws_cloudwatch_event_target" "this" {
  for_each = local.jobs
  rule     = aws_cloudwatch_event_rule.this[each.key].name
  arn      = module.function[each.key].arn
}
