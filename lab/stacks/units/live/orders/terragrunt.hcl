include "root" {
  path = find_in_parent_folders("root.hcl")
}

dependency "iam" {
  config_path = "../iam"
}

inputs = { role = dependency.iam.outputs.arn }
