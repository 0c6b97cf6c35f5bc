"""The check on real plans for every service, healthy and unsafe, held against the watch after each apply."""

import json
import shutil
from pathlib import Path

import msgspec

from guardian.model.arns import Arn
from guardian.services import enabled
from lab.terraform import STACKS, Stack, Unexpected

HEADINGS = ("what is replaced (6.46)", "users follow", "users stay: the check foretold", "the watch reported")

_IGNORED = {
    "aws_api_gateway_account": ["cloudwatch_role_arn"],
    "aws_autoscaling_group": ["launch_template", "target_group_arns"],
    "aws_cloudformation_stack": ["iam_role_arn", "template_body"],
    "aws_cloudwatch_event_target": ["arn"],
    "aws_cloudwatch_metric_alarm": ["alarm_actions"],
    "aws_dynamodb_table": ["server_side_encryption"],
    "aws_ecs_service": ["task_definition"],
    "aws_eks_node_group": ["launch_template"],
    "aws_lambda_event_source_mapping": ["event_source_arn"],
    "aws_lambda_function": ["role"],
    "aws_s3_bucket_notification": ["lambda_function"],
    "aws_sagemaker_endpoint": ["endpoint_config_name"],
    "aws_scheduler_schedule": ["target"],
    "aws_sfn_state_machine": ["role_arn"],
}
_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
_CATALOG = enabled().catalog


def every_service(lab):
    lab.account.reset()
    source = lab.directory / "services"
    shutil.copytree(STACKS / "services", source, dirs_exist_ok=True)
    shutil.copytree(Path(__file__).with_name("changes") / "modules" / "network", source / "network")
    stack = Stack(lab.directory / "stack", source, "6.46.0")
    _expect_applied(stack.apply())
    for release in (1, 2, 3):
        manifest = {"schemaVersion": 2, "mediaType": _MANIFEST, "layers": [], "release": release}
        image = {"imageTag": "1", "imageManifest": json.dumps(manifest)}
        lab.account.client("ecr").put_image(repositoryName=f"app-v{release}", **image)

    said = {"check of the healthy plan": foretold(stack, release=2)}
    said["watch after the healthy plan"] = _watched(lab, stack)
    problems = [f"The {who} said: {each['title']}" for who, found in said.items() for each in found]

    users = {kind: {"user": {"lifecycle": {"ignore_changes": names}}} for kind, names in _IGNORED.items()}
    (stack.directory / "users_override.tf.json").write_text(json.dumps({"resource": users}))
    harms = foretold(stack, release=3)
    said = {"offline check": _harms(stack.check("--offline")), "watch": _watched(lab, stack)}
    for who, found in said.items():
        ours, theirs = set(map(_essence, harms)), set(map(_essence, found))
        problems += [f"The check said, and the {who} did not: {each}" for each in ours - theirs]
        problems += [f"The {who} said, and the check did not: {each}" for each in theirs - ours]
    problems += [f"lab/stacks/services shows no harm in {service}" for service in _services_left_out(harms)]
    if problems:
        raise Unexpected("\n".join(problems))
    return [
        (_story(each), "Nothing from either", f"`{each['rule']}`, {each['severity']}", "The same")
        for each in sorted(harms, key=lambda each: each["address"])
    ]


def foretold(stack, **variables):
    """Plan, and give the check's warnings and critical findings. `apply_plan` then applies what it judged."""
    stack.plan(**variables)
    return _harms(stack.check())


def _harms(report):
    return [each for each in report["findings"] if each["severity"] != "info"]


def _watched(lab, stack):
    _expect_applied(stack.apply_plan())
    return json.loads(msgspec.json.encode(lab.account.watch()))


def _essence(finding):
    """Only a read gives an image's digest, so its repository stands for it."""
    resource = finding["resource"].partition("@")[0]
    affected = tuple(sorted(map(_CATALOG.key, finding["affected"])))
    return finding["rule"], finding["severity"], _CATALOG.key(resource), affected


def _story(finding):
    users = " and ".join(dict.fromkeys(_CATALOG.kind(arn).name for arn in finding["affected"]))
    return f"The {_CATALOG.kind(finding['resource']).name} of: {users}"


def _services_left_out(harms):
    """Of those that a plan can show a harm in: RDS only has updates that fail."""
    seen = {Arn.parse(arn).service for each in harms for arn in (each["resource"], *each["affected"])}
    kinds = (kind for kind in _CATALOG.kinds if kind.uses or _CATALOG.reaching([kind]))
    return {kind.service for kind in kinds} - seen


def _expect_applied(run):
    run.expect(run.status == 0, "the apply works")


ALL = (every_service,)
