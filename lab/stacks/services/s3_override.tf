# The shim records a bucket's calls only when its name is in the path.
provider "aws" { s3_use_path_style = true }
