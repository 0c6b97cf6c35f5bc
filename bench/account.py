"""An account in memory. It changes as deploys say, and answers Guardian's reads."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import count
from typing import Any

from guardian.aws.sessions import loader
from guardian.model.errors import AwsError
from guardian.model.times import iso
from guardian.trail.records import operation_of
from testkit.deploys import ACCOUNT, REGION, Step, role_arn

_PAGE = 50

_LOGGING = {"Statement": [{"Effect": "Allow", "Action": "logs:*", "Resource": "*"}]}
_POLICY: dict[str, dict[str, Any]] = {
    "GetPolicy": {"Policy": {"DefaultVersionId": "v1"}},
    "GetPolicyVersion": {"PolicyVersion": {"Document": _LOGGING, "VersionId": "v1"}},
}


@dataclass
class _Role:
    created: dict[str, Any]
    policies: set[str] = field(default_factory=set)


@dataclass
class _Function:
    versions: dict[str, dict[str, Any]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)


@cache
def _lists_in(service: str, operation: str) -> list[str]:
    model = loader().load_service_model(service, "service-2")
    shapes, output = model["shapes"], model["operations"][operation].get("output")
    members = shapes[output["shape"]]["members"] if output else {}
    return [name for name, member in members.items() if shapes[member["shape"]]["type"] == "list"]


def _empty(service: str, operation: str) -> dict[str, Any]:
    """A reply that lacked its lists would count as a failed read."""
    return {name: [] for name in _lists_in(service, operation)}


class Account:
    def __init__(self) -> None:
        self._roles: dict[str, _Role] = {}
        self._functions: dict[str, _Function] = defaultdict(_Function)
        self._secrets: dict[str, dict[str, Any]] = {}
        self._doomed_keys: set[str] = set()
        self._planned: list[tuple[float, int, Step]] = []
        self._order = count()

    def plan(self, at: float, step: Step) -> None:
        heapq.heappush(self._planned, (at, next(self._order), step))

    def answer(
        self, now: float, service: str, region: str, operation: str, params: dict[str, Any]
    ) -> dict[str, Any]:
        while self._planned and self._planned[0][0] <= now:
            at, _, step = heapq.heappop(self._planned)
            self._apply(at, step)
        if operation == "ListFunctions":
            return self._list_functions(region, int(params.get("Marker", 0)))
        if service in ("ecr", "kms", "secretsmanager"):
            return self._read_other(service, operation, params)
        if service == "cloudtrail":
            trail = {"Name": "all", "TrailARN": f"arn:aws:cloudtrail:{REGION}:{ACCOUNT}:trail/all"}
            return {"trailList": [trail], "IsLogging": True}
        if service == "iam" and operation in _POLICY:
            return _POLICY[operation]
        if "RoleName" in params:
            return self._read_role(operation, params["RoleName"])
        if service == "lambda" and operation in ("GetFunction", "ListAliases"):
            return self._read_function(operation, params["FunctionName"], params.get("Qualifier", "$LATEST"))
        return _empty(service, operation)

    def _apply(self, at: float, step: Step) -> None:
        request, reply = step.request, step.response or {}
        match operation_of(step.name):
            case "CreateRole":
                self._roles[request["roleName"]] = _Role(
                    {
                        "RoleName": request["roleName"],
                        "Path": "/",
                        "RoleId": reply["role"]["roleId"],
                        "Arn": role_arn(request["roleName"]),
                        "CreateDate": datetime.fromtimestamp(at, UTC),
                        "AssumeRolePolicyDocument": request["assumeRolePolicyDocument"],
                    }
                )
            case "DeleteRole":
                del self._roles[request["roleName"]]
            case "AttachRolePolicy":
                self._roles[request["roleName"]].policies.add(request["policyArn"])
            case "DetachRolePolicy":
                self._roles[request["roleName"]].policies.remove(request["policyArn"])
            case "CreateAlias" | "UpdateAlias":
                self._functions[request["functionName"]].aliases[request["name"]] = request["functionVersion"]
            case "CreateFunction" | "UpdateFunctionCode" | "UpdateFunctionConfiguration" | "PublishVersion":
                configuration = {name[0].upper() + name[1:]: value for name, value in reply.items()}
                versions = self._functions[request["functionName"]].versions
                versions[reply["version"]] = configuration | {"LastModified": iso(at)}
            case "CreateSecret":
                secret = {"ARN": reply["arn"], "Name": request["name"], "KmsKeyId": request["kmsKeyId"]}
                self._secrets[request["name"]] = secret | {"CreatedDate": datetime.fromtimestamp(at, UTC)}
            case "ScheduleKeyDeletion":
                self._doomed_keys.add(request["keyId"])
            case "UpdateAssumeRolePolicy":
                self._roles[request["roleName"]].created["AssumeRolePolicyDocument"] = request[
                    "policyDocument"
                ]
            case other:
                raise NotImplementedError(other)

    def _list_functions(self, region: str, start: int) -> dict[str, Any]:
        latest = (function.versions["$LATEST"] for function in self._functions.values())
        listed = [each for each in latest if f":{region}:" in each["FunctionArn"]]
        is_last = start + _PAGE >= len(listed)
        return {
            "Functions": listed[start : start + _PAGE],
            "NextMarker": None if is_last else str(start + _PAGE),
        }

    def _read_other(self, service: str, operation: str, params: dict[str, Any]) -> dict[str, Any]:
        match operation:
            case "ListSecrets":
                start = int(params.get("NextToken", 0))
                page = list(self._secrets.values())[start : start + _PAGE]
                return {"SecretList": page, "NextToken": str(start + _PAGE) if len(page) == _PAGE else None}
            case "DescribeSecret":
                return self._secrets[params["SecretId"]]
            case "DescribeKey":
                state = "PendingDeletion" if params["KeyId"] in self._doomed_keys else "Enabled"
                return {"KeyMetadata": {"Arn": params["KeyId"], "KeyState": state}}
            case "DescribeImages":
                raise AwsError("ecr:DescribeImages", "ImageNotFoundException", "There are no images.")
        return _empty(service, operation)

    def _read_role(self, operation: str, name: str) -> dict[str, Any]:
        if name not in self._roles:
            raise AwsError(f"iam:{operation}", "NoSuchEntity", name)
        role = self._roles[name]
        attached = [{"PolicyArn": policy} for policy in sorted(role.policies)]
        return {"Role": role.created, "AttachedPolicies": attached, "PolicyNames": []}

    def _read_function(self, operation: str, name: str, version: str) -> dict[str, Any]:
        if name not in self._functions or version not in self._functions[name].versions:
            raise AwsError(f"lambda:{operation}", "ResourceNotFoundException", name)
        function = self._functions[name]
        aliases = [{"Name": alias, "FunctionVersion": to} for alias, to in function.aliases.items()]
        return {"Configuration": function.versions[version], "Aliases": aliases}
