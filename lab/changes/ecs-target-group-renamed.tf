# An ECS service's target group is renamed, with `create_before_destroy`
module "role" {
  source  = "../modules/role"
  name    = var.name
  service = "ecs-tasks"
}

resource "aws_lb_target_group" "this" {
  name        = local.versioned
  vpc_id      = var.network.vpc
  port        = 80
  protocol    = "HTTP"
  target_type = "ip"
  lifecycle { create_before_destroy = true }
}

module "service" {
  source        = "../modules/service"
  name          = var.name
  network       = var.network
  role          = module.role.arn
  target_groups = [aws_lb_target_group.this.arn]
}
