# Fix: Set publish = true on the function, and give aws_lambda_provisioned_concurrency_config.app[0] that version
resource "aws_iam_role" "app" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

module "function" {
  source  = "../modules/function"
  name    = var.name
  role    = aws_iam_role.app.arn
  publish = true # fixed
}

resource "aws_lambda_provisioned_concurrency_config" "app" {
  count                             = local.before ? 0 : 1
  function_name                     = module.function.name
  qualifier                         = module.function.version
  provisioned_concurrent_executions = 1
}
