"""KMS, and the secrets that it encrypts."""

from botocore.utils import parse_timestamp

from testkit.recorded.account import Service, Table, last_name


def _moves_to(state):
    def write(self, request, reply):
        key, final = self.keys[last_name(request["KeyId"])], reply.get("DeletionDate")
        key |= {"KeyState": state, "DeletionDate": parse_timestamp(final) if final else None}

    return write


class Kms(Service):
    client = "kms"

    def __init__(self, account):
        super().__init__(account)
        self.keys = Table("NotFoundException", self.older(self._key))
        self.aliases = Table("NotFoundException")

    def _key(self, name):
        return {"Arn": self.arn(f"key/{name}"), "KeyState": "Enabled"}

    def create_key(self, request, reply):
        name = reply["KeyMetadata"]["KeyId"]
        self.keys[name] = self._key(name) | {"CreationDate": self.now}

    enable_key = _moves_to("Enabled")
    disable_key = cancel_key_deletion = _moves_to("Disabled")
    schedule_key_deletion = _moves_to("PendingDeletion")
    delete_imported_key_material = _moves_to("PendingImport")

    def import_key_material(self, request, reply):
        if self.keys[last_name(request["KeyId"])]["KeyState"] == "PendingImport":
            self.enable_key(request, reply)

    def on_event(self, name, detail, resources):
        if name == "DeleteExpiredKeyMaterial":
            self.delete_imported_key_material({"KeyId": resources[0]}, {})

    def create_alias(self, request, reply):
        self.aliases[last_name(request["AliasName"])] = last_name(request["TargetKeyId"])

    update_alias = create_alias

    def describe_key(self, request):
        name = last_name(request["KeyId"])
        return {"KeyMetadata": self.keys[self.aliases[name] if "alias/" in request["KeyId"] else name]}


class SecretsManager(Service):
    client = "secretsmanager"

    def __init__(self, account):
        super().__init__(account)
        self.secrets = Table("ResourceNotFoundException")

    def _secret(self, request):
        given = request["SecretId"]
        known = (name for name, secret in self.secrets.items() if given in (name, secret["ARN"]))
        return self.secrets[next(known, given.rpartition(":secret:")[2])]

    def create_secret(self, request, reply):
        made = {"ARN": self.arn(f"secret:{request['Name']}-AbC123"), "CreatedDate": self.now}
        self.secrets[request["Name"]] = made | request | reply | {"ValueFrom": self.now}

    def update_secret(self, request, reply):
        self._secret(request).update(request)
        if "SecretString" in request:
            self.put_secret_value(request, reply)

    def put_secret_value(self, request, reply):
        if "AWSCURRENT" in request.get("VersionStages", ["AWSCURRENT"]):
            self._secret(request)["ValueFrom"] = self.now

    update_secret_version_stage = put_secret_value

    def delete_secret(self, request, reply):
        self._secret(request)["DeletedDate"] = self.now

    def restore_secret(self, request, reply):
        del self._secret(request)["DeletedDate"]

    def describe_secret(self, request):
        return self._secret(request)

    def put_resource_policy(self, request, reply):
        self._secret(request)["ResourcePolicy"] = request["ResourcePolicy"]

    def get_resource_policy(self, request):
        return self._secret(request)

    def list_secrets(self, request):
        return {"SecretList": [each for each in self.secrets.values() if "DeletedDate" not in each]}

    def list_secret_version_ids(self, request):
        current = {"VersionStages": ["AWSCURRENT"], "CreatedDate": self._secret(request)["ValueFrom"]}
        return {"Versions": [current]}
