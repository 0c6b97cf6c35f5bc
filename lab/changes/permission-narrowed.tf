# A permission for every rule is replaced by one for the rule that calls the function
resource "aws_iam_role" "this" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.this.arn
}

resource "aws_cloudwatch_event_rule" "this" {
  name                = var.name
  schedule_expression = "rate(1 day)"
}

resource "aws_cloudwatch_event_target" "this" {
  rule = aws_cloudwatch_event_rule.this.name
  arn  = module.function.arn
}

resource "aws_lambda_permission" "this" {
  function_name = module.function.name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = local.before ? null : aws_cloudwatch_event_rule.this.arn
}
