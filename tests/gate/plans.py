"""Plans for the accounts that `deploys` builds, and a stand-in for Terraform."""

import json
import sys

from testkit.plans import Plan
from tests.gate.deploys import arn

ROLE, FUNCTION = arn("iam", "role/orders"), arn("lambda", "function:orders")
ROLE_VALUES = {"arn": ROLE, "id": "orders", "name": "orders", "path": "/"}
FUNCTION_VALUES = {"arn": FUNCTION, "id": "orders", "function_name": "orders", "role": ROLE}
DOCUMENT = json.dumps({"Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]})

_TERRAFORM = """#!{python} -IS
import json, os, shutil, sys, time
with open({log!r}, "a") as log:
    print(json.dumps([sys.argv[1:], dict(os.environ)]), file=log)
if "plan" in sys.argv:
    shutil.copy({plan!r}, sys.argv[-1].removeprefix("-out="))
if os.environ.get("HANGS_IN") in sys.argv:
    with open({log!r} + ".pid", "w") as file:
        file.write(str(os.getpid()))
    if os.environ.get("STOPS_GATE"):
        os.kill(os.getppid(), 15)
    time.sleep(60)
elif "plan" not in sys.argv:
    os.execv(sys.executable, json.loads(os.environ["SCRIPT"]))
"""


def policy(name):
    return {"id": f"orders:{name}", "role": "orders", "name": name, "policy": DOCUMENT}


def function_stays():
    return Plan().keep("aws_iam_role.orders", ROLE_VALUES).keep("aws_lambda_function.orders", FUNCTION_VALUES)


def policy_swap():
    return function_stays().replace("aws_iam_role_policy.app", policy("logs"), {"name": "new"})


def teardown():
    plan = Plan().delete("aws_iam_role.orders", ROLE_VALUES).delete("aws_iam_role_policy.app", policy("logs"))
    return plan.delete("aws_lambda_function.orders", FUNCTION_VALUES)


def terraform(directory):
    """Its `plan` gives planned.json, or fails without it. Its `apply` is the test's script."""
    path = directory / "terraform"
    files = {"log": str(directory / "terraform.log"), "plan": str(directory / "planned.json")}
    path.write_text(_TERRAFORM.format(python=sys.executable, **files))
    path.chmod(0o755)
    return path
