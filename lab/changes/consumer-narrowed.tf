# A consumer's role is narrowed to its own queue, and the grant moves from an inline policy to a managed one
resource "aws_sqs_queue" "this" { name = var.name }

resource "aws_iam_role" "this" {
  name               = var.name
  assume_role_policy = local.trust["lambda"]
}

resource "aws_iam_role_policy" "this" {
  name = "work"
  role = aws_iam_role.this.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = local.before ? "*" : "logs:*", Resource = "*" }]
  })
}

resource "aws_iam_policy" "queue" {
  count = local.before ? 0 : 1
  name  = var.name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
      Resource = aws_sqs_queue.this.arn
    }]
  })
}

resource "aws_iam_role_policy_attachment" "queue" {
  count      = local.before ? 0 : 1
  role       = aws_iam_role.this.name
  policy_arn = aws_iam_policy.queue[0].arn
}

module "function" {
  source = "../modules/function"
  name   = var.name
  role   = aws_iam_role.this.arn
}

resource "aws_lambda_event_source_mapping" "this" {
  function_name    = module.function.arn
  event_source_arn = aws_sqs_queue.this.arn
}
