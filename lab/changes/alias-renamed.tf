# A function's alias is renamed, and its rule and permission follow
module "role" {
  source = "../modules/role"
  name   = var.name
}

module "function" {
  source  = "../modules/function"
  name    = var.name
  role    = module.role.arn
  publish = true
}

resource "aws_lambda_alias" "this" {
  name             = local.before ? "live" : "stable"
  function_name    = module.function.name
  function_version = module.function.version
}

resource "aws_cloudwatch_event_rule" "this" {
  name                = var.name
  schedule_expression = "rate(1 hour)"
}

resource "aws_cloudwatch_event_target" "this" {
  rule = aws_cloudwatch_event_rule.this.name
  arn  = aws_lambda_alias.this.arn
}

resource "aws_lambda_permission" "this" {
  function_name = module.function.name
  qualifier     = aws_lambda_alias.this.name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.this.arn
}
