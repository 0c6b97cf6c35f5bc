# A function is renamed, and the state machine that calls it follows
module "role" {
  source = "../modules/role"
  name   = var.name
}

module "function" {
  source = "../modules/function"
  name   = local.versioned
  role   = module.role.arn
}

resource "aws_sfn_state_machine" "this" {
  name     = var.name
  role_arn = module.role.arn
  definition = jsonencode({
    StartAt = "Work"
    States  = { Work = { Type = "Task", Resource = module.function.arn, End = true } }
  })
}
