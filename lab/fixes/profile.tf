# Fix: Give aws_iam_role.app a new name and create_before_destroy
resource "terraform_data" "release" { input = var.v }

resource "aws_iam_role" "app" {
  name               = var.name        # before wrong
  name               = local.versioned # fixed
  assume_role_policy = local.trust["ec2"]
  lifecycle { replace_triggered_by = [terraform_data.release] } # before wrong
  lifecycle { create_before_destroy = true }                    # fixed
}

resource "aws_iam_instance_profile" "app" {
  name = var.name
  role = aws_iam_role.app.name
}

module "group" {
  source   = "../modules/group"
  name     = var.name
  network  = var.network
  profiles = [aws_iam_instance_profile.app.arn]
}
