# Fix: Give aws_iam_role.app a new name, with create_before_destroy on aws_iam_role.app and aws_iam_role_policy.app
resource "aws_iam_role" "app" {
  name               = var.name        # before wrong
  name               = local.versioned # fixed
  assume_role_policy = local.trust["lambda"]
  lifecycle { replace_triggered_by = [terraform_data.release] } # before wrong
  lifecycle { create_before_destroy = true } # fixed
}

resource "terraform_data" "release" { input = var.v }

resource "aws_iam_role_policy" "app" {
  name   = "app"
  role   = aws_iam_role.app.name
  policy = local.permissions
  lifecycle { create_before_destroy = true } # fixed
}

resource "aws_lambda_function" "app" {
  function_name = var.name
  role          = aws_iam_role.app.arn
  runtime       = "python3.12"
  handler       = "index.handler"
  s3_bucket     = "code"
  s3_key        = "v1.zip"
  environment { variables = { STAGE = "prod" } }
}
