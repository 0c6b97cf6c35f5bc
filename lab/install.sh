#!/bin/sh
# Installs Terraform, OpenTofu, Terragrunt, the AWS CLI and the lab's AWS providers into .tools/lab/, from conda-forge.
# Running it again installs only what is missing. To use them, with no network:
#
#   . .tools/lab/env.sh && terraform init
set -eu

TERRAFORM=1.11.2
OPENTOFU=1.11.5
TERRAGRUNT=1.0.6
AWS_CLI=2.36.47
PROVIDERS="2.62.0 2.70.0 5.63.0 6.46.0"

lab="$(cd "$(dirname "$0")/.." && pwd)/.tools/lab"
staging="$lab/staging"
mirror="$lab/providers"

fail() {
    echo "lab/install.sh: $1" >&2
    exit 2
}

# create PREFIX PACKAGE VERSION [OPTION]: an environment that holds the package.
create() {
    command -v micromamba >/dev/null ||
        fail "micromamba is needed to install $2 $3, and is not on PATH. Install it, then run this again."
    echo "Installing $2 $3" >&2
    rm -rf "$staging" "$1"
    CONDA_PKGS_DIRS="$staging/packages" micromamba create --yes --quiet ${4:-} \
        --override-channels --channel conda-forge --prefix "$1" "$2==$3" ||
        fail "micromamba could not install $2 $3 from conda-forge for $platform."
}

# install PACKAGE VERSION DESTINATION [PROGRAM]: keeps the package's one program. It arrives whole or not at all.
install() {
    [ -x "$3" ] && return
    create "$staging/prefix" "$1" "$2" --no-deps
    program="$(find "$staging/prefix" -type f -name "${4:-$1}*" ! -path '*/conda-meta/*' -perm -u+x | head -n 1)"
    [ -n "$program" ] || fail "conda-forge's $1 $2 holds no program of that name."
    mkdir -p "$(dirname "$3")"
    mv "$program" "$3"
}

case "$(uname -m)" in
    x86_64) processor=amd64 ;;
    aarch64 | arm64) processor=arm64 ;;
    *) fail "Terraform is not built for $(uname -m)." ;;
esac
platform="$(uname -s | tr '[:upper:]' '[:lower:]')_$processor"

mkdir -p "$lab"
trap 'rm -rf "$staging"' EXIT

install terraform "$TERRAFORM" "$lab/terraform/$TERRAFORM/terraform"
install opentofu "$OPENTOFU" "$lab/opentofu/$OPENTOFU/tofu" tofu
install terragrunt "$TERRAGRUNT" "$lab/terragrunt/$TERRAGRUNT/terragrunt"
[ -x "$lab/awscli/$AWS_CLI/bin/aws" ] || create "$lab/awscli/$AWS_CLI" awscli "$AWS_CLI"
for version in $PROVIDERS; do
    # Unpacked, so that `terraform init` links to the provider and does not copy it.
    provider="hashicorp/aws/$version/$platform/terraform-provider-aws_v$version"
    install terraform-provider-aws "$version" "$mirror/registry.terraform.io/$provider"
    # OpenTofu looks under its own registry's name, and does not follow a link to a directory.
    mkdir -p "$(dirname "$mirror/registry.opentofu.org/$provider")"
    ln -f "$mirror/registry.terraform.io/$provider" "$mirror/registry.opentofu.org/$provider"
done

mkdir -p "$lab/bin"
ln -sf "../terraform/$TERRAFORM/terraform" "$lab/bin/terraform"
ln -sf "../opentofu/$OPENTOFU/tofu" "$lab/bin/tofu"
ln -sf "../terragrunt/$TERRAGRUNT/terragrunt" "$lab/bin/terragrunt"
ln -sf "../awscli/$AWS_CLI/bin/aws" "$lab/bin/aws"

# With no `direct` block, a provider that the mirror lacks is an error and not a download.
cat >"$lab/terraformrc" <<CONFIG
disable_checkpoint = true

provider_installation {
  filesystem_mirror {
    path = "$mirror"
  }
}
CONFIG

cat >"$lab/env.sh" <<ENVIRONMENT
export PATH="$lab/bin:\$PATH"
export TF_CLI_CONFIG_FILE="$lab/terraformrc"
export CHECKPOINT_DISABLE=1
ENVIRONMENT

echo "Terraform $TERRAFORM, OpenTofu $OPENTOFU, AWS CLI $AWS_CLI and AWS providers $PROVIDERS are in $lab" >&2
