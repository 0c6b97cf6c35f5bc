# A function stops sending to a queue that stays, and its role loses the right to in the same change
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
    Statement = [{ Effect = "Allow", Action = local.before ? ["logs:*", "sqs:SendMessage"] : ["logs:*"], Resource = "*" }]
  })
}

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = aws_iam_role.this.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  environment { variables = { QUEUE = local.before ? aws_sqs_queue.this.url : "none" } }
}
