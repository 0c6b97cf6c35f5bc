"""CloudFormation's read calls over stacks that a test writes down. The replies follow the API reference."""

import io
import json

from guardian.model.errors import AwsError
from testkit.emulator import ACCOUNT, REGION

_PREFIX = f"arn:aws:cloudformation:{REGION}:{ACCOUNT}"
_PAGE = 2


class Stacks:
    account, region = ACCOUNT, REGION

    def __init__(self):
        self._stacks, self._change_sets = {}, {}
        self.imports, self.objects, self.groups = {}, {}, {}
        self.exports, self.ssm, self.denied = {}, {}, set()

    def deploy(self, name, template, ids=None, parameters=(), outputs=None, status="UPDATE_COMPLETE"):
        """`template` is a dict or YAML. A resource that `ids` leaves out has its logical id in lower case."""
        names = template["Resources"] if isinstance(template, dict) else ids
        arn = f"{_PREFIX}:stack/{name}/1"
        self._stacks[name] = self._stacks[arn] = {
            "StackName": name,
            "StackId": arn,
            "StackStatus": status,
            "CreationTime": f"{2000 + len(self._stacks)}-01-01T00:00:00Z",
            "Parameters": list(parameters),
            "Outputs": [{"OutputKey": key, "OutputValue": value} for key, value in (outputs or {}).items()],
            "template": template,
            "ids": {each: each.lower() for each in names} | (ids or {}),
        }
        return arn

    def propose(self, stack, template, changes, status="CREATE_COMPLETE", reason="", parameters=()):
        arn = f"{_PREFIX}:changeSet/change-{len(self._change_sets)}/1"
        self._change_sets[arn] = {
            "ChangeSetId": arn,
            "StackId": self._stacks[stack]["StackId"],
            "Status": status,
            "StatusReason": reason,
            "Parameters": list(parameters),
            "Changes": [{"Type": "Resource", "ResourceChange": each} for each in changes],
            "template": template,
        }
        return arn

    def call(self, service, region, operation, /, **params):
        if operation in self.denied:
            raise AwsError(f"{service}:{operation}", "AccessDenied", "not authorized")
        if service != "cloudformation":
            return self._elsewhere(operation, params)
        match operation:
            case "DescribeStacks":
                if "StackName" in params:
                    return {"Stacks": [self._stack(params["StackName"])]}
                return _page(
                    "Stacks", [it for key, it in self._stacks.items() if key == it["StackId"]], params
                )
            case "GetTemplate":
                owner = self._change_sets.get(params.get("ChangeSetName")) or self._stack(params["StackName"])
                return {"TemplateBody": json.loads(json.dumps(owner["template"]))}
            case "ListStackResources":
                listed = [
                    {"LogicalResourceId": name, "PhysicalResourceId": id, "ResourceStatus": "CREATE_COMPLETE"}
                    for name, id in self._stack(params["StackName"])["ids"].items()
                    if id
                ]
                return _page("StackResourceSummaries", listed, params)
            case "DescribeChangeSet":
                name = params["ChangeSetName"]
                arn = f"{_PREFIX}:changeSet/{name}/1" if "StackName" in params and ":" not in name else name
                if not (found := self._change_sets.get(arn)):
                    raise AwsError(operation, "ChangeSetNotFound", "ChangeSet does not exist")
                return found | _page("Changes", found["Changes"], params)
            case "ListImports":
                return _page("Imports", self.imports.get(params["ExportName"], []), params)
            case "ListExports":
                return _page("Exports", [{"Name": k, "Value": v} for k, v in self.exports.items()], params)
        raise NotImplementedError(operation)

    def _elsewhere(self, operation, params):
        match operation:
            case "GetObject":
                if not (found := self.objects.get((params["Bucket"], params["Key"]))):
                    raise AwsError("s3:GetObject", "NoSuchKey", "The specified key does not exist.")
                return {"Body": io.BytesIO(json.dumps(found).encode())}
            case "DescribeSecurityGroups":
                return {"SecurityGroups": [{"GroupId": self.groups[each]} for each in params["GroupNames"]]}
            case "GetParameter":
                if params["Name"] not in self.ssm:
                    raise AwsError(operation, "ParameterNotFound", "")
                return {"Parameter": {"Value": self.ssm[params["Name"]]}}
        raise NotImplementedError(operation)

    def _stack(self, name):
        if name not in self._stacks:
            raise AwsError("DescribeStacks", "ValidationError", f"Stack with id {name} does not exist")
        return self._stacks[name]


def _page(name, items, params):
    end = int(params.get("NextToken", 0)) + _PAGE
    return {name: items[end - _PAGE : end]} | ({"NextToken": str(end)} if end < len(items) else {})


def role(name=None, **more):
    trust = {
        "Statement": [
            {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}
        ]
    }
    properties = {"AssumeRolePolicyDocument": trust} | ({"RoleName": name} if name else {})
    return {"Type": "AWS::IAM::Role", "Properties": properties, **more}


def function(role, **properties):
    """`role` is a logical id, or any value."""
    arn = {"Fn::GetAtt": [role, "Arn"]} if isinstance(role, str) and role.isalnum() else role
    code = {"Code": {"ZipFile": "def handler(*_): pass"}, "Handler": "index.handler", "Runtime": "python3.13"}
    return {"Type": "AWS::Lambda::Function", "Properties": {"Role": arn, **code, **properties}}


def template(sections=None, **resources):
    return {**(sections or {}), "Resources": resources}
