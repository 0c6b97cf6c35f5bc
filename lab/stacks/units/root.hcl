generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = <<-EOT
    ${file("${get_parent_terragrunt_dir()}/provider.tf")}
    terraform {
      required_providers {
        aws = { source = "hashicorp/aws", version = "5.63.0" }
      }
      backend "local" {
        path = "${get_terragrunt_dir()}/terraform.tfstate"
      }
    }
  EOT
}
