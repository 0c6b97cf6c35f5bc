import json
import re

from testkit.recorded.account import Service, Table, last_name

_ROLE_ARN = re.compile(r"arn:aws:iam::\d{12}:role/(?:[^\"]*/)?([^\"/]+)")
_WRITES_LOGS = json.dumps({"Statement": {"Effect": "Allow", "Action": "logs:*", "Resource": "*"}})
"""The text of each policy that the events attach but never make."""


class Iam(Service):
    client = "iam"

    def __init__(self, account):
        super().__init__(account)
        self.roles = Table(
            "NoSuchEntity", self.older(lambda name: self._role(name, Managed={"arn:aws:iam::aws:policy/Old"}))
        )
        self.providers = Table("NoSuchEntity", self.older(lambda arn: {"Url": arn.partition("/")[2]}))
        self.profiles = Table("NoSuchEntity")
        self.policies = Table("NoSuchEntity", lambda _: {"DefaultVersionId": "v1", "v1": _WRITES_LOGS})

    def locate(self, arn):
        return self.roles, last_name(arn)

    def _role(self, name, **fields):
        arn = self.arn(f"role/{name}")
        made = {"RoleName": name, "Arn": arn, "RoleId": f"AROA{abs(hash((name, self.now)))}"}
        return made | {"AssumeRolePolicyDocument": "{}", "Managed": set(), "Inline": {}} | fields

    def create_role(self, request, reply):
        name = request["RoleName"]
        self.roles[name] = self._role(name) | request | reply.get("Role", {}) | {"CreateDate": self.now}

    def delete_role(self, request, reply):
        """Every trust policy that names it shows its id from now on."""
        name, identity = request["RoleName"], self.roles[request["RoleName"]]["RoleId"]
        self.roles.delete(name)
        for role in self.roles.values():
            trust = role["AssumeRolePolicyDocument"]
            role["AssumeRolePolicyDocument"] = _ROLE_ARN.sub(
                lambda it: identity if it[1] == name else it[0], trust
            )

    def update_assume_role_policy(self, request, reply):
        self.roles[request["RoleName"]]["AssumeRolePolicyDocument"] = request["PolicyDocument"]

    def attach_role_policy(self, request, reply):
        self.roles[request["RoleName"]]["Managed"].add(request["PolicyArn"])

    def detach_role_policy(self, request, reply):
        self.roles[request["RoleName"]]["Managed"].discard(request["PolicyArn"])

    def put_role_policy(self, request, reply):
        self.roles[request["RoleName"]]["Inline"][request["PolicyName"]] = request["PolicyDocument"]

    def delete_role_policy(self, request, reply):
        self.roles[request["RoleName"]]["Inline"].pop(request["PolicyName"], None)

    def create_policy(self, request, reply):
        made = {"DefaultVersionId": "v1", "v1": request["PolicyDocument"], "CreateDate": self.now}
        self.policies[self.arn(f"policy{request.get('Path', '/')}{request['PolicyName']}")] = made

    def create_policy_version(self, request, reply):
        version = reply["PolicyVersion"]["VersionId"]
        self.policies[request["PolicyArn"]][version] = request["PolicyDocument"]
        if request.get("SetAsDefault"):
            self.set_default_policy_version(request | {"VersionId": version}, {})

    def set_default_policy_version(self, request, reply):
        self.policies[request["PolicyArn"]]["DefaultVersionId"] = request["VersionId"]

    def delete_policy(self, request, reply):
        self.policies.delete(request["PolicyArn"])

    def get_policy(self, request):
        return {"Policy": self.policies[request["PolicyArn"]]}

    def get_policy_version(self, request):
        return {"PolicyVersion": {"Document": self.policies[request["PolicyArn"]][request["VersionId"]]}}

    def create_open_id_connect_provider(self, request, reply):
        host = request["Url"].removeprefix("https://")
        self.providers[self.arn(f"oidc-provider/{host}")] = {"Url": host}

    def delete_open_id_connect_provider(self, request, reply):
        self.providers.delete(request["OpenIDConnectProviderArn"])

    def create_instance_profile(self, request, reply):
        name = request["InstanceProfileName"]
        self.profiles[name] = request | {"Arn": self.arn(f"instance-profile/{name}"), "Roles": []}

    def add_role_to_instance_profile(self, request, reply):
        self.profiles[request["InstanceProfileName"]]["Roles"] = [self.roles[request["RoleName"]]]

    def remove_role_from_instance_profile(self, request, reply):
        self.profiles[request["InstanceProfileName"]]["Roles"] = []

    def delete_instance_profile(self, request, reply):
        self.profiles.delete(request["InstanceProfileName"])

    def get_instance_profile(self, request):
        return {"InstanceProfile": self.profiles[request["InstanceProfileName"]]}

    def get_role(self, request):
        return {"Role": self.roles[request["RoleName"]]}

    def list_roles(self, request):
        return {"Roles": list(self.roles.values())}

    def list_attached_role_policies(self, request):
        policies = sorted(self.roles[request["RoleName"]]["Managed"])
        return {"AttachedPolicies": [{"PolicyArn": each} for each in policies]}

    def list_role_policies(self, request):
        return {"PolicyNames": list(self.roles[request["RoleName"]]["Inline"])}

    def get_role_policy(self, request):
        inline = Table("NoSuchEntity")
        inline.update(self.roles[request["RoleName"]]["Inline"])
        return {"PolicyDocument": json.loads(inline[request["PolicyName"]])}

    def get_open_id_connect_provider(self, request):
        return self.providers[request["OpenIDConnectProviderArn"]]


class Sts(Service):
    client = "sts"

    def assume_role_with_web_identity(self, request, reply):
        role = self.account.services["iam"].roles[request["RoleArn"].rpartition("/")[2]]
        role["RoleLastUsed"] = {"LastUsedDate": self.now}

    assume_role = assume_role_with_web_identity
