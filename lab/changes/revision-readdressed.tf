# A task definition gets a new address, and with it the next revision of its family
resource "aws_ecs_task_definition" "this" {
  for_each              = toset([local.versioned])
  family                = var.name
  container_definitions = jsonencode([{ name = "app", image = "nginx", memory = 128 }])
}
