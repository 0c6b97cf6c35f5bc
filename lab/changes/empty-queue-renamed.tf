# An empty queue is renamed, and the function that sends to it follows
resource "aws_sqs_queue" "this" {
  name = local.versioned
  lifecycle { create_before_destroy = true }
}

module "role" {
  source = "../modules/role"
  name   = var.name
}

resource "aws_lambda_function" "this" {
  function_name = var.name
  role          = module.role.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  environment { variables = { STORE = aws_sqs_queue.this.url } }
}
