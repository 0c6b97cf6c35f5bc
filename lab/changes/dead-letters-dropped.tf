# A function loses its dead-letter topic and its failure destination, and the topic is deleted
module "role" {
  source = "../modules/role"
  name   = var.name
}

resource "aws_sns_topic" "this" {
  count = local.before ? 1 : 0
  name  = var.name
}

module "function" {
  source       = "../modules/function"
  name         = var.name
  role         = module.role.arn
  dead_letters = aws_sns_topic.this[*].arn
}

resource "aws_lambda_function_event_invoke_config" "this" {
  count         = local.before ? 1 : 0
  function_name = module.function.name
  destination_config {
    on_failure { destination = aws_sns_topic.this[0].arn }
  }
}
