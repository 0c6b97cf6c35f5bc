locals {
  trust = {
    for service in ["apigateway", "cloudformation", "ec2", "ecs-tasks", "eks", "lambda", "sagemaker", "states"] :
    service => jsonencode({
      Version   = "2012-10-17"
      Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "${service}.amazonaws.com" } }]
    })
  }
  permissions = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "logs:PutLogEvents", Resource = "*" }]
  })
}
