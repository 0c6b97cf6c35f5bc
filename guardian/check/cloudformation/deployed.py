"""What CloudFormation knows of an account's stacks. It only reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from guardian.aws import BotoAws
from guardian.check.cloudformation import template, uploads
from guardian.check.cloudformation.functions import Doubts
from guardian.check.cloudformation.links import Links, Output
from guardian.check.cloudformation.template import Template
from guardian.model.arns import Arn, partition_of
from guardian.model.errors import GuardianError
from guardian.model.reading import pages, surprises_as_unknown
from guardian.services.reads import unless_missing

ACTIONS = tuple(
    f"cloudformation:{operation}"
    for operation in (
        "DescribeChangeSet",
        "DescribeStacks",
        "GetTemplate",
        "ListExports",
        "ListImports",
        "ListStackResources",
        "ListStacks",
    )
)
HIDDEN = "****"
"""What is shown of a NoEcho parameter."""
_NEVER_MADE = ("REVIEW_IN_PROGRESS", "ROLLBACK_COMPLETE", "DELETE_COMPLETE")


@dataclass(frozen=True)
class Deployed:
    """A stack as it is. One that does not exist yet has only a name."""

    name: str
    id: str | None = None
    template: Template = field(default_factory=Template, repr=False)
    physical_ids: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict, repr=False)
    given: dict[str, str] = field(default_factory=dict, repr=False)
    """The same, but with its name in Parameter Store for a value that came from there."""
    outputs: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, repr=False)
class Proposal:
    """What a stack is to become."""

    template: Template
    parameters: Mapping[str, Any] = field(default_factory=dict)
    path: Path | None = None
    """That of its template, if it is on disk. Those of its nested stacks are beside it."""
    changes: Mapping[str, Mapping[str, Any]] | None = None
    """A change set's ResourceChanges, by logical id."""
    unpackaged: frozenset[str] = frozenset()
    """SAM's functions that have an alias, and whose code is at a local path."""


class Stacks:
    """Those of one account and region."""

    def __init__(self, aws: BotoAws, region: str, links: Links) -> None:
        self.links = links
        self._aws, self._region = aws, region or aws.region
        self.near = Arn(partition_of(self._region), "", self._region, aws.account, "")
        self.doubts = Doubts()
        self._outputs: dict[tuple[str, str], dict[str, str]] = {}

    @surprises_as_unknown("read stack")
    def described(self, name: str) -> dict[str, Any] | None:
        """None for one that has no resources to lose."""
        reply = unless_missing(
            lambda: self._call("DescribeStacks", StackName=name), "ValidationError", "not exist"
        )
        return (
            None if reply is None or reply["Stacks"][0]["StackStatus"] in _NEVER_MADE else reply["Stacks"][0]
        )

    @surprises_as_unknown("read stack")
    def stack(self, name: str) -> Deployed:
        if (found := self.described(name)) is None:
            return Deployed(name)
        self.links.read.add(found["StackId"])
        listed = self._all("ListStackResources", "StackResourceSummaries", StackName=name)
        given = found.get("Parameters", ())
        return Deployed(
            found["StackName"],
            found["StackId"],
            self._template(StackName=name),
            {
                each["LogicalResourceId"]: each["PhysicalResourceId"]
                for each in listed
                if each.get("PhysicalResourceId") and each["ResourceStatus"] != "DELETE_COMPLETE"
            },
            _values(given),
            {each["ParameterKey"]: each.get("ParameterValue", "") for each in given},
            {each["OutputKey"]: each.get("OutputValue", "") for each in found.get("Outputs", ())},
        )

    @surprises_as_unknown("list stacks")
    def unread(self) -> list[str]:
        """The names of those that have not been read, the latest to change first."""
        listed = [
            each for each in self._all("DescribeStacks", "Stacks") if each["StackId"] not in self.links.read
        ]
        listed.sort(key=lambda each: str(each.get("LastUpdatedTime") or each["CreationTime"]), reverse=True)
        return [each["StackName"] for each in listed]

    def described_change_set(self, name: str, stack: str = "") -> dict[str, Any]:
        """`stack` is needed unless the name is an ARN."""
        # IncludePropertyValues is left off, as it can drop whole resources from the reply.
        which = {"ChangeSetName": name} | ({"StackName": stack} if stack else {})
        if first := unless_missing(lambda: self._call("DescribeChangeSet", **which), "ChangeSetNotFound"):
            return first
        raise GuardianError(f"There is no change set {name}. Executing one deletes its stack's others.")

    @surprises_as_unknown("read change set")
    def change_set_named(self, name: str, stack: str) -> str:
        """Its ARN."""
        ask = partial(self._call, "DescribeChangeSet", ChangeSetName=name, StackName=stack)
        reply = unless_missing(ask, ("ChangeSetNotFound", "ValidationError"))
        if reply is None:
            raise GuardianError(f"There is no change set {name} of a stack {stack} in {self._region}.")
        return str(reply["ChangeSetId"])

    @surprises_as_unknown("read change set")
    def change_set(self, arn: str) -> tuple[Deployed, Proposal]:
        first = self.described_change_set(arn)
        reason = first.get("StatusReason", "")
        is_empty = "didn't contain changes" in reason or "No updates are to be performed" in reason
        if first["Status"] != "CREATE_COMPLETE" and not is_empty:
            raise GuardianError(
                f"Change set {arn} is {first['Status']}, and only a complete one can be checked. "
                "`aws cloudformation wait change-set-create-complete` waits for it, or says why it failed."
            )
        listed = (
            each["ResourceChange"] for each in self._all("DescribeChangeSet", "Changes", ChangeSetName=arn)
        )
        deployed, changes = self.stack(first["StackId"]), {each["LogicalResourceId"]: each for each in listed}
        proposed = deployed.template if is_empty else self._template(ChangeSetName=arn)
        return deployed, Proposal(proposed, _values(first.get("Parameters", ())), changes=changes)

    @cached_property
    @surprises_as_unknown("list exports")
    def exports(self) -> dict[str, str]:
        return {each["Name"]: each["Value"] for each in self._all("ListExports", "Exports")}

    @surprises_as_unknown("list imports")
    def importers(self, export: str) -> list[str]:
        listed = partial(self._all, "ListImports", "Imports", ExportName=export)
        # It "is not imported", or "does not exist".
        return unless_missing(listed, "ValidationError", "not ") or []

    @surprises_as_unknown("read output")
    def value(self, output: Output) -> str | None:
        if not output.stack:
            return self.exports.get(output.name)
        if output[:2] not in self._outputs:
            describe = partial(self._aws.call, "cloudformation", output.region, "DescribeStacks")
            reply = unless_missing(lambda: describe(StackName=output.stack), "ValidationError", "not exist")
            listed = reply["Stacks"][0].get("Outputs", ()) if reply else ()
            self._outputs[output[:2]] = {each["OutputKey"]: each.get("OutputValue", "") for each in listed}
        return self._outputs[output[:2]].get(output.name)

    @surprises_as_unknown("read parameter")
    def ssm_value(self, name: str) -> str | None:
        reply = unless_missing(
            lambda: self._aws.call("ssm", self._region, "GetParameter", Name=name), "ParameterNotFound"
        )
        return reply["Parameter"]["Value"] if reply else None

    @surprises_as_unknown("read security group")
    def security_group_named(self, name: str) -> str | None:
        """Its id. EC2 looks a name up in the default VPC."""
        describe = partial(self._aws.call, "ec2", self._region, "DescribeSecurityGroups", GroupNames=[name])
        reply = unless_missing(describe, "InvalidGroup.NotFound")
        return reply["SecurityGroups"][0]["GroupId"] if reply else None

    def uploaded(self, url: str) -> str:
        return uploads.text_at(url, self._aws, self._region)

    def _template(self, **which: str) -> Template:
        body = self._call("GetTemplate", TemplateStage="Processed", **which)["TemplateBody"]
        name = f"The template of {' '.join(which.values())}"
        # The SDK parses a body that is JSON.
        return template.typed(template.parse(body if isinstance(body, str) else json.dumps(body), name), name)

    def _call(self, operation: str, **params: str) -> dict[str, Any]:
        return self._aws.call("cloudformation", self._region, operation, **params)

    def _all(self, operation: str, items: str, **params: str) -> list[Any]:
        replies = pages(self._aws, "cloudformation", self._region, operation, **params)
        return [item for page in replies for item in page.get(items, ())]


def _values(parameters: Any) -> dict[str, str]:
    return {
        each["ParameterKey"]: each.get("ResolvedValue") or each.get("ParameterValue", "")
        for each in parameters
    }
