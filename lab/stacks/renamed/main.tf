variable "is_renamed" { default = false }

resource "aws_iam_role" "orders" {
  name               = "orders"
  assume_role_policy = local.trust["lambda"]
}

resource "aws_lambda_function" "old" {
  count         = var.is_renamed ? 0 : 1
  function_name = "orders"
  role          = aws_iam_role.orders.arn
  runtime       = "python3.8"
  handler       = "index.handler"
  filename      = "v1.zip"
}

resource "aws_lambda_function" "new" {
  count         = var.is_renamed ? 1 : 0
  function_name = "orders"
  role          = aws_iam_role.orders.arn
  runtime       = "python3.8"
  handler       = "index.handler"
  filename      = "v1.zip"
}

# What depends on the old function goes before it. This one is slow, so the delete always loses the race.
resource "terraform_data" "slow" {
  count      = var.is_renamed ? 0 : 1
  depends_on = [aws_lambda_function.old]
  provisioner "local-exec" {
    when    = destroy
    command = "sleep 10"
  }
}
