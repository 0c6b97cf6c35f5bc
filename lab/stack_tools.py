"""The CDK, the AWS CLI and SAM behind the gate, on ministack.

Their endpoint is a name that only the proxy can reach, so each run also shows that the tool honours the
gate's proxy and its CA bundle.
"""

import json
import os
import shutil
import sys
from contextlib import contextmanager
from unittest.mock import patch

from lab.account import TOOLS
from lab.terraform import GUARDIAN, Unexpected, run_logged
from testkit import stacks
from testkit.emulator import ACCOUNT, REGION, create_function
from testkit.ministack import ministack
from testkit.shim import Shim

HEADINGS = ("run", "with the gate")
HEALTHY = {
    "first": {},
    "memory": {"memory": 256},
    "variable": {"stage": "b"},
    "table-tags": {"team": "shop"},
    "topic-added": {"topic": True},
    "topic-removed": {"topic": False},
    "nested-role": {"billing": "v2"},
    "shared-role": {"role": "v2"},
    "direct-nested-role": {"billing": "v3"},
    "direct-shared-role": {"role": "v3"},
}
"""The versions of `shop_app`, each on top of those before it."""
HARMFUL = {"table-key": {"key": "id"}, "outside-user": {"billing": "v4"}, "one-stack": {"role": "v4"}}

_CDK = TOOLS.parent / "cdk/node_modules/.bin/cdk", "--no-notices", "--no-ec2creds"
_DEPLOY = "deploy", "--require-approval=never"
_ROLES = f"arn:aws:iam::{ACCOUNT}:role/"


def cdk(lab):
    with _account(lab) as (aws, run):
        _works(run(sys.executable, "-m", "lab.shop_app", "versions", gate=None))
        _works(run(*_CDK, "bootstrap", f"aws://{ACCOUNT}/{REGION}", gate=None))
        for name in HEALTHY:
            method = "--method=" + ("direct" if name.startswith("direct") else "change-set")
            healthy = run(*_CDK, *_DEPLOY, "--all", method, "--app", f"versions/{name}")
            healthy.expect_clean()
            healthy.expect(name == "first" or "Passing" in healthy.output, "the gate judged it")

        tables = aws.client("dynamodb")
        [orders] = (name for name in tables.list_tables()["TableNames"] if "Orders" in name)
        tables.put_item(TableName=orders, Item={"pk": {"S": "1"}})
        _refused(run(*_CDK, *_DEPLOY, "--all", "--app", "versions/table-key"), "data-lost")
        if tables.scan(TableName=orders)["Count"] != 1:
            raise Unexpected("Expected the table's item to survive")

        create_function(aws, "reports", _ROLES + "billing-v3")
        _refused(run(*_CDK, *_DEPLOY, "--all", "--app", "versions/outside-user"), "function reports")
        _refused(run(*_CDK, *_DEPLOY, "Data", "--app", "versions/one-stack"), "function orders")
        for role in ("billing-v3", "orders-v3"):
            aws.client("iam").get_role(RoleName=role)
        aws.client("lambda").delete_function(FunctionName="reports")

        destroy = *_CDK, "destroy", "--all", "--force", "--app", "versions/direct-shared-role"
        run(*destroy).expect_clean()
        if aws.client("dynamodb").list_tables()["TableNames"]:
            raise Unexpected("Expected the stacks to be gone")
        around = run(*destroy, "--proxy", os.environ["HTTPS_PROXY"])
        around.expect(around.status == 3 and "no stack was guarded" in around.output, "the gate says so")
    return [
        (
            f"{len(HEALTHY)} healthy `cdk deploy`s, and a `cdk destroy` of two linked stacks",
            "Pass the first time",
        ),
        (
            "`cdk deploy` would replace a table whose removal policy is DESTROY",
            "Refused, and its item survives",
        ),
        ("It would take a role from an outside function, or from a stack that it leaves out", "Refused"),
        ("`cdk --proxy` goes round the gate", "Exit 3"),
    ]


def cloudformation_deploy(lab):
    deploy = "aws", "cloudformation", "deploy"
    return "`aws cloudformation deploy` takes a role from an outside function", _rename_a_role(lab, *deploy)


def sam_deploy(lab):
    """The lab does not install SAM."""
    if not shutil.which("sam"):
        raise Unexpected("Expected `sam` on PATH. Install aws-sam-cli.")
    deploy = "sam", "deploy", "--s3-bucket", "uploads", "--no-confirm-changeset"
    return "`sam deploy` does the same", _rename_a_role(lab, *deploy)


def _rename_a_role(lab, *command):
    with _account(lab) as (aws, run):
        aws.client("s3").create_bucket(
            Bucket="uploads", CreateBucketConfiguration={"LocationConstraint": REGION}
        )

        def deploy(name):
            template = stacks.template(Role=stacks.role(name), Orders=stacks.function("Role"))
            (path := lab.directory / "template.json").write_text(json.dumps(template))
            capability = "--capabilities", "CAPABILITY_NAMED_IAM"
            return run(*command, "--template-file", path, "--stack-name", "shop", *capability)

        deploy("v1").expect_clean()
        create_function(aws, "reports", _ROLES + "v1")
        _refused(deploy("v2"), "function reports")
        aws.client("lambda").delete_function(FunctionName="reports")
        deploy("v2").expect_clean()
        aws.client("iam").get_role(RoleName="v2")
    return "Refused. It passes once that function is gone"


@contextmanager
def _account(lab):
    (lab.directory / "ministack.toml").write_text("[services]\nsagemaker = false  # ministack has none\n")
    with ministack() as aws, lab.account.served_by(Shim(aws.url)):
        settings = {
            "AWS_ENDPOINT_URL": "https://aws.invalid",
            "AWS_ENDPOINT_URL_S3": aws.url,
            "AWS_REGION": REGION,
            "CDK_DISABLE_CLI_TELEMETRY": "true",
            "CDK_DISABLE_VERSION_CHECK": "true",
            "CDK_HOME": str(lab.directory / "cdk-home"),
            "GUARDIAN_CONFIG": str(lab.directory / "ministack.toml"),
            "SAM_CLI_TELEMETRY": "0",
            "__SAM_CLI_APP_DIR": str(lab.directory / "sam-home"),
        }

        def run(*command, gate=()):
            wrapper = () if gate is None else (*GUARDIAN, "run", *gate, "--")
            return run_logged([*wrapper, *command], lab.directory, lab.directory)

        with patch.dict(os.environ, settings):
            yield aws, run


def _works(run):
    run.expect(run.status == 0, "it works")


def _refused(run, why):
    shown = [line for line in run.output.splitlines() if "Guardian refused" in line]
    run.expect(run.status != 0 and any(why in line for line in shown), f"the tool shows a refusal for {why}")
    run.expect(run.output.count("guardian: Refused") == 1, "the tool does not try again")


ALL = (cdk, cloudformation_deploy)
ON_REQUEST = (sam_deploy,)
