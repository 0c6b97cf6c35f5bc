# An ECS service is renamed, with its cluster, family, role and scaling
module "role" {
  source  = "../modules/role"
  name    = local.versioned
  service = "ecs-tasks"
}

module "service" {
  source  = "../modules/service"
  name    = local.versioned
  network = var.network
  role    = module.role.arn
}

resource "aws_appautoscaling_target" "this" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${local.versioned}/${local.versioned}"
  min_capacity       = 1
  max_capacity       = 4
  depends_on         = [module.service]
}
