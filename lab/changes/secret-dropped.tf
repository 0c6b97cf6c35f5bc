# An ECS service no longer needs a secret, which is deleted
module "role" {
  source  = "../modules/role"
  name    = var.name
  service = "ecs-tasks"
}

resource "aws_secretsmanager_secret" "this" {
  count = local.before ? 1 : 0
  name  = var.name
}

module "service" {
  source    = "../modules/service"
  name      = var.name
  network   = var.network
  role      = module.role.arn
  container = { secrets = [for arn in aws_secretsmanager_secret.this[*].arn : { name = "PASSWORD", valueFrom = arn }] }
}
