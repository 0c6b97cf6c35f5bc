# A rule's task gets a new image, and the old revision is deregistered before the rule moves
module "role" {
  source  = "../modules/role"
  name    = var.name
  service = "ecs-tasks"
}

resource "aws_ecs_cluster" "this" { name = var.name }

resource "aws_ecs_task_definition" "this" {
  family                = var.name
  execution_role_arn    = module.role.arn
  container_definitions = jsonencode([{ name = "job", image = "nginx:${var.v}", memory = 128 }])
}

resource "aws_cloudwatch_event_rule" "this" {
  name                = var.name
  schedule_expression = "rate(1 day)"
}

resource "aws_cloudwatch_event_target" "this" {
  rule     = aws_cloudwatch_event_rule.this.name
  arn      = aws_ecs_cluster.this.arn
  role_arn = module.role.arn
  ecs_target { task_definition_arn = aws_ecs_task_definition.this.arn }
}
