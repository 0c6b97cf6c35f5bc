"""Who made a call, and with what tool."""

import re
from functools import lru_cache
from typing import Any

from guardian.model.calls import Actor
from guardian.trail.fields import mapping, text

# The first match wins: tools name those that they are built on, so Pulumi's agent also says Terraform.
_TOOLS = (
    ("pulumi", "Pulumi"),
    ("crossplane", "Crossplane"),
    ("opentofu", "OpenTofu"),
    ("terraform", "Terraform"),
    ("cloudformation.amazonaws.com", "CloudFormation"),
    ("aws-cdk", "CDK"),
    ("aws-sam-cli", "SAM CLI"),
    ("eksctl", "eksctl"),
    ("ansible", "Ansible"),
    ("aws-cli/", "AWS CLI"),
    ("awspowershell", "AWS Tools for PowerShell"),
    ("console.amazonaws.com", "console"),
    ("mozilla/", "console"),
    ("boto", "boto3"),
    ("aws-sdk-", "AWS SDK"),
)
_ASSUMED_ROLE = re.compile(r"arn:([^:]+):sts::(\d+):assumed-role/([^/]+)/.+")


def actor_of(record: dict[str, Any]) -> Actor | None:
    identity = mapping(record.get("userIdentity"))
    context = mapping(identity.get("sessionContext"))
    session = text(identity.get("arn"))
    principal = (
        text(mapping(context.get("sessionIssuer")).get("arn"))
        or (session and _role_behind(session))
        or text(identity.get("invokedBy"))
        or text(identity.get("userName"))
        or text(identity.get("principalId"))
    )
    if not principal:
        return None
    return Actor(
        principal=principal,
        session=session,
        source_identity=text(context.get("sourceIdentity")),
        tool=_tool(record, identity),
    )


def _role_behind(session: str) -> str:
    assumed = _ASSUMED_ROLE.fullmatch(session)
    return "arn:{}:iam::{}:role/{}".format(*assumed.groups()) if assumed else session


@lru_cache(maxsize=256)
def _named_by(agent: str) -> str | None:
    lowered = agent.lower()
    return next((name for mark, name in _TOOLS if mark in lowered), None)


def _tool(record: dict[str, Any], identity: dict[str, Any]) -> str | None:
    tool = _named_by(f"{text(record.get('userAgent')) or ''} {text(identity.get('invokedBy')) or ''}")
    # CloudShell signs with the console's credentials, so a named tool says more than that flag.
    if tool in (None, "AWS SDK") and record.get("sessionCredentialFromConsole") in ("true", True):
        return "console"
    return tool
