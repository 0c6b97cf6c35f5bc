"""The throwaway roles and functions. Nothing else is ever changed."""

import io
import json
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from guardian.aws import BotoAws
from guardian.model import drills
from guardian.model.arns import is_arn, partition_of
from guardian.model.errors import AwsError
from guardian.model.reading import pages
from guardian.services.reads import unless_missing
from guardian.settings import Settings

TAG = "guardian:drill"
_POLICY = "drill"
_TRUST = {"Effect": "Allow", "Principal": {"Service": "lambda.amazonaws.com"}, "Action": "sts:AssumeRole"}
_GRANT = {"Effect": "Allow", "Action": "sts:GetCallerIdentity", "Resource": "*"}
"""Every principal may make this call anyway."""
_NOT_YET = ("InvalidParameterValueException", "ResourceConflictException")
"""Lambda cannot assume a role in its first seconds, nor change a function that is still being made."""
_IAM_NOT_YET = {"PutRolePolicy": ("NoSuchEntity",), "DeleteRole": ("DeleteConflict",)}
"""IAM can take a moment to see its own new role, or that a role's policy has gone."""
_PATIENCE, _PAUSE = 120, 2


@dataclass(frozen=True)
class Props:
    aws: BotoAws
    region: str
    settings: Settings
    stem: str

    def name(self, part: str) -> str:
        return f"{self.stem}-{part}"

    def role_arn(self, part: str) -> str:
        return self._iam_arn(f"role{self.settings.stack.role_path}{self.name(part)}")

    def function_arn(self, part: str) -> str:
        where = f"{self.region}:{self.aws.account}"
        return f"arn:{partition_of(self.region)}:lambda:{where}:function:{self.name(part)}"

    def make(self) -> None:
        """The `harmed` function will lose its role, and the `healthy` one will move from `old` to `new`."""
        stack, tags = self.settings.stack, self.settings.stack.tags | {TAG: self.stem}
        common: dict[str, Any] = {"Path": stack.role_path, "AssumeRolePolicyDocument": _document(_TRUST)}
        common["Tags"] = [{"Key": key, "Value": value} for key, value in tags.items()]
        if boundary := stack.permissions_boundary:
            common["PermissionsBoundary"] = (
                boundary if is_arn(boundary) else self._iam_arn(f"policy/{boundary}")
            )
        for name in map(self.name, ("harmed", "old", "new")):
            self._iam("CreateRole", RoleName=name, **common)
            self._iam("PutRolePolicy", RoleName=name, PolicyName=_POLICY, PolicyDocument=_document(_GRANT))
        code = {"Runtime": "python3.13", "Handler": "drill.handler", "Code": {"ZipFile": _empty_function()}}
        for part, role in (("harmed", "harmed"), ("healthy", "old")):
            self._lambda("CreateFunction", self.name(part), Role=self.role_arn(role), Tags=tags, **code)

    def swap(self) -> None:
        """As a careful deploy does: the old role goes only when the move has finished."""
        name, give_up = self.name("healthy"), time.monotonic() + _PATIENCE
        reply = self._lambda("UpdateFunctionConfiguration", name, Role=self.role_arn("new"))
        while reply.get("LastUpdateStatus") == "InProgress" and time.monotonic() < give_up:
            time.sleep(1)
            reply = self._lambda("GetFunctionConfiguration", name)
        if reply.get("LastUpdateStatus") in ("InProgress", "Failed"):
            raise AwsError(
                "lambda:UpdateFunctionConfiguration", reply["LastUpdateStatus"], "It did not land."
            )
        self.delete_role(self.name("old"))

    def delete_role(self, name: str) -> None:
        delete = partial(self._iam, RoleName=name)
        unless_missing(lambda: delete("DeleteRolePolicy", PolicyName=_POLICY), "NoSuchEntity")
        unless_missing(lambda: delete("DeleteRole"), "NoSuchEntity")

    def remove(self, functions: list[str], roles: list[str]) -> Iterator[AwsError]:
        """Functions go first, so that the clean-up does no harm. One failure does not stop the rest."""
        deletes = [partial(self._delete_function, name) for name in functions]
        for delete in [*deletes, *(partial(self.delete_role, name) for name in roles)]:
            try:
                delete()
            except AwsError as error:
                yield error

    def own(self) -> tuple[list[str], list[str]]:
        """This run's functions and roles, made or not: Ctrl-C can come between call and reply."""
        return [*map(self.name, ("harmed", "healthy"))], [*map(self.name, ("harmed", "old", "new"))]

    def left_over(self) -> tuple[list[str], list[str]]:
        """The functions and roles of any run. Each has both a drill's name and its tag."""
        aws, region = self.aws, self.region
        functions = (it for page in pages(aws, "lambda", region, "ListFunctions") for it in page["Functions"])
        roles = (it["RoleName"] for page in pages(aws, "iam", "", "ListRoles") for it in page["Roles"])
        return [
            each["FunctionName"]
            for each in functions
            if each["FunctionName"].startswith(drills.PREFIX)
            and TAG in aws.call("lambda", region, "ListTags", Resource=each["FunctionArn"]).get("Tags", {})
        ], [
            name
            for name in roles
            if name.startswith(drills.PREFIX)
            and any(tag["Key"] == TAG for tag in self._iam("ListRoleTags", RoleName=name)["Tags"])
        ]

    def _delete_function(self, name: str) -> None:
        unless_missing(lambda: self._lambda("DeleteFunction", name), "ResourceNotFoundException")

    def _iam_arn(self, resource: str) -> str:
        return f"arn:{partition_of(self.region)}:iam::{self.aws.account}:{resource}"

    def _iam(self, operation: str, **params: Any) -> dict[str, Any]:
        # A hold lifts a moment after the role's last user has gone.
        may_be_held = self.settings.holds.mode == "enforce" and operation.startswith("Delete")
        codes = _IAM_NOT_YET.get(operation, ()) + ("AccessDenied",) * may_be_held
        return self._patiently(codes, "iam", "", operation, params)

    def _lambda(self, operation: str, name: str, **params: Any) -> dict[str, Any]:
        return self._patiently(_NOT_YET, "lambda", self.region, operation, {"FunctionName": name, **params})

    def _patiently(
        self, codes: tuple[str, ...], service: str, region: str, operation: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        give_up = time.monotonic() + _PATIENCE
        while True:
            try:
                return self.aws.call(service, region, operation, **params)
            except AwsError as error:
                if error.code not in codes or time.monotonic() > give_up:
                    raise
            time.sleep(_PAUSE)


def _document(statement: dict[str, Any]) -> str:
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def _empty_function() -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("drill.py", "def handler(event, context):\n    pass\n")
    return packed.getvalue()
