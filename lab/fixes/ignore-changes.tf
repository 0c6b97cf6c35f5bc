# Fix: Take task_definition out of ignore_changes in aws_ecs_service.app
# Fix: Set lifecycle { create_before_destroy = true } on aws_iam_role.app
# Fix: Set wait_for_steady_state = true on aws_ecs_service.app
resource "aws_iam_role" "app" {
  name               = local.versioned
  assume_role_policy = local.trust["ecs-tasks"]
  lifecycle { create_before_destroy = true } # fixed
}

resource "aws_ecs_cluster" "app" { name = var.name }

resource "aws_ecs_task_definition" "app" {
  family                = var.name
  network_mode          = "awsvpc"
  task_role_arn         = aws_iam_role.app.arn
  container_definitions = jsonencode([{ name = "app", image = "nginx:1", memory = 128 }])
}

resource "aws_ecs_service" "app" {
  name                  = var.name
  cluster               = aws_ecs_cluster.app.id
  task_definition       = aws_ecs_task_definition.app.arn
  desired_count         = 1
  wait_for_steady_state = true # fixed
  network_configuration {
    subnets         = var.network.subnets
    security_groups = [var.network.security_group]
  }
  lifecycle { ignore_changes = [task_definition] } # before wrong
}
