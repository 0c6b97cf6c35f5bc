# Fix: terraform plan -replace=aws_lambda_permission.app
module "role" {
  source = "../modules/role"
  name   = var.name
}

# The permission cannot name a resource of another module in `replace_triggered_by`.
module "function" {
  source = "../modules/recreated-function"
  name   = var.name
  role   = module.role.arn
  v      = var.v
}

resource "aws_lambda_permission" "app" {
  function_name = module.function.name
  statement_id  = "s3"
  action        = "lambda:InvokeFunction"
  principal     = "s3.amazonaws.com"
}
