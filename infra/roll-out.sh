#!/bin/sh
# Creates Guardian's stack sets, or updates them. Written by `guardian stackset`.
#
#   ./roll-out.sh ORGANIZATION_ID UNIT_ID[,UNIT_ID...]
#
# Run it in the management account, or with CALL_AS=DELEGATED_ADMIN in a delegated administrator's.
# The reader role trusts the account that runs it, or READER_ACCOUNT.
set -eu
cd "$(dirname "$0")"
usage="usage: roll-out.sh ORGANIZATION_ID UNIT_ID[,UNIT_ID...]"
organization=${1:?$usage}
units=${2:?$usage}

# SETTINGS

export AWS_REGION="$HOME_REGION" AWS_DEFAULT_REGION="$HOME_REGION" AWS_PAGER=
account=$(aws sts get-caller-identity --query Account --output text)
bucket=guardian-code-$account-$HOME_REGION
suffix=amazonaws.com
[ "$PARTITION" != aws-cn ] || suffix=amazonaws.com.cn

upload() {
    aws s3api put-object --bucket "$bucket" --expected-bucket-owner "$account" --key "$1" --body "$1" >/dev/null
}

stack_sets() {
    aws cloudformation "$@" --call-as "${CALL_AS:-SELF}" --stack-set-name "$name" --output text
}

# Starts an operation on the stack set, and waits for its end.
finish() {
    operation=$(stack_sets "$@" --query OperationId \
        --operation-preferences MaxConcurrentPercentage=25,FailureTolerancePercentage=24)
    while :; do
        status=$(stack_sets describe-stack-set-operation --operation-id "$operation" --query StackSetOperation.Status)
        case $status in QUEUED | RUNNING | STOPPING) sleep 15 ;; *) break ;; esac
    done
    # An operation succeeds even if a few accounts fail.
    failed=$(stack_sets list-stack-set-operation-results --operation-id "$operation" \
        --query "Summaries[?Status!='SUCCEEDED'].[Account,StatusReason]")
    if [ "$status" != SUCCEEDED ] || [ -n "$failed" ]; then
        printf '%s did not reach every account (%s):\n%s\n' "$name" "$status" "$failed" >&2
        exit 1
    fi
}

# Lambda takes code only from a bucket in its own region, and each member account reads it for itself.
aws s3api head-bucket --bucket "$bucket" >/dev/null 2>&1 || aws s3 mb "s3://$bucket"
aws s3api put-bucket-policy --bucket "$bucket" --expected-bucket-owner "$account" --policy '{
    "Version": "2012-10-17",
    "Statement": [{
        "Effect": "Allow", "Principal": "*", "Action": "s3:GetObject",
        "Resource": "arn:'"$PARTITION:s3:::$bucket"'/*.zip",
        "Condition": {"StringEquals": {"aws:PrincipalOrgID": "'"$organization"'"}}
    }]
}'
upload "$ARCHIVE"

# The home region comes first: its bus must be there before another region forwards to it. An account that
# joins later gets its stacks in the same order, as each forwarding stack set depends on the home region's.
automatic=Enabled=true,RetainStacksOnAccountRemoval=false
for stack in $STACKS; do
    name=${stack%%:*} template=${stack##*:} region=${stack#*:}
    region=${region%:*}
    echo "Rolling out $name in $region..."
    upload "$template"
    set -- --template-url "https://$bucket.s3.$HOME_REGION.$suffix/$template" --capabilities CAPABILITY_NAMED_IAM
    if [ "$template" = home.json ]; then
        set -- "$@" --parameters "ParameterKey=CodeBucket,ParameterValue=$bucket" \
            "ParameterKey=ReaderAccount,ParameterValue=${READER_ACCOUNT:-$account}"
    fi
    if stack_sets describe-stack-set >/dev/null 2>&1; then
        finish update-stack-set "$@" --auto-deployment "$automatic"
    else
        stack_sets create-stack-set "$@" --auto-deployment "$automatic" --permission-model SERVICE_MANAGED >/dev/null
    fi
    if [ "$template" = home.json ]; then
        automatic=$automatic,DependsOn=$(stack_sets describe-stack-set --query StackSet.StackSetARN)
    fi
    finish create-stack-instances --regions "$region" --deployment-targets "OrganizationalUnitIds=$units"
done
echo "Guardian is in every account under $units."
