import json

from guardian.model.errors import AwsError
from testkit.emulator import ACCOUNT
from testkit.recorded.account import Service, Table

_MISSING = "ResourceNotFoundException"
_LATEST = "$LATEST"
_SLOW_DELETE = 90
"""Seconds for which a mapping is Deleting."""


class Lambda(Service):
    """An update lands at once. A function whose records hold `environment: {}` is taken to have variables."""

    client = "lambda"

    def __init__(self, account):
        super().__init__(account)
        self.functions, self.mappings = Table(_MISSING), Table(_MISSING)

    def locate(self, arn):
        kind, name = arn.split(":")[5:7]
        return (self.functions[name]["Versions"], _LATEST) if kind == "function" else (self.mappings, name)

    def _find(self, request):
        """The function, and the qualifier. One of another account gets a stand-in, which no read finds."""
        given = request["FunctionName"]
        name, _, qualifier = given.rpartition("function:")[2].partition(":")
        is_foreign = "function:" in given and ACCOUNT not in given
        function = self._blank({}) if is_foreign else self.functions[name]
        return function, request.get("Qualifier") or qualifier or _LATEST

    def _blank(self, configuration):
        return {"Versions": {_LATEST: configuration}, "Aliases": {}, "Statements": {}, "Warm": {}}

    def create_function(self, request, reply):
        arn = self.arn(f"function:{request['FunctionName']}")
        self.functions[request["FunctionName"]] = self._blank({"FunctionArn": arn, "State": "Active"})
        self.update_function_configuration(request | request.get("Code", {}), reply)

    def update_function_configuration(self, request, reply):
        latest = self._find(request)[0]["Versions"][_LATEST]
        environment = request.get("Environment") or reply.get("Environment")
        latest |= request | reply | {"Version": _LATEST, "LastUpdateStatus": "Successful"}
        latest["LastModified"] = self.now.isoformat()
        if "Environment" in latest:
            has_none = environment == {"Variables": {}} or (latest.get("HasNone") and not environment)
            latest |= {"HasNone": has_none, "Environment": {} if has_none else {"Variables": {"A": "1"}}}
        if "KMSKeyArn" in request and "FunctionArn" in reply:
            latest["KMSKeyArn"] = reply.get("KMSKeyArn")
        if "ImageUri" in request:
            latest["ResolvedImageUri"] = self.account.services["ecr"].resolved(request["ImageUri"])
        self.publish_version(request, reply)

    update_function_code = update_function_configuration

    def publish_version(self, request, reply):
        versions, version = self._find(request)[0]["Versions"], reply.get("Version", _LATEST)
        if version == "$LATEST.PUBLISHED":
            managed = {"LambdaManagedInstancesCapacityProviderConfig": {"CapacityProviderArn": "main"}}
            versions[_LATEST]["CapacityProviderConfig"] = managed
        arn = ":".join(versions[_LATEST].get("FunctionArn", "").split(":")[:7])
        versions[_LATEST]["FunctionArn"] = arn
        if version != _LATEST:
            made = {
                "Version": version,
                "FunctionArn": f"{arn}:{version}",
                "LastModified": self.now.isoformat(),
            }
            versions[version] = versions[_LATEST] | made

    def delete_function(self, request, reply):
        function, qualifier = self._find(request)
        if qualifier == _LATEST:
            self.functions.delete(request["FunctionName"].rpartition(":")[2])
            self.lose(function["Versions"][_LATEST]["FunctionArn"])
        else:
            del function["Versions"][qualifier]

    def create_alias(self, request, reply):
        self._find(request)[0]["Aliases"][request["Name"]] = request

    update_alias = create_alias

    def delete_alias(self, request, reply):
        del self._find(request)[0]["Aliases"][request["Name"]]

    def add_permission(self, request, reply):
        function, qualifier = self._find(request)
        statement = {"Sid": request["StatementId"], "Effect": "Allow", "Action": request["Action"]}
        statement["Principal"] = {"Service" if "." in request["Principal"] else "AWS": request["Principal"]}
        if "SourceArn" in request:
            statement["Condition"] = {"ArnLike": {"AWS:SourceArn": request["SourceArn"]}}
        function["Statements"][qualifier, request["StatementId"]] = statement

    def remove_permission(self, request, reply):
        function, qualifier = self._find(request)
        del function["Statements"][qualifier, request["StatementId"]]

    def put_provisioned_concurrency_config(self, request, reply):
        self.warm(request, "READY")

    def warm(self, request, status):
        """Lambda also does this by itself, when an alias moves. It is modified only when it begins."""
        function, qualifier = self._find(request)
        began = function["Warm"].get(qualifier, {}).get("Began", self.now)
        function["Warm"][qualifier] = {
            "FunctionArn": f"{function['Versions'][_LATEST]['FunctionArn']}:{qualifier}",
            "RequestedProvisionedConcurrentExecutions": request["ProvisionedConcurrentExecutions"],
            "Status": status,
            "LastModified": began.isoformat(),
            **({"Began": began} if status == "IN_PROGRESS" else {}),
        }

    def delete_provisioned_concurrency_config(self, request, reply):
        function, qualifier = self._find(request)
        function["Warm"].pop(qualifier, None)

    def list_provisioned_concurrency_configs(self, request):
        return {"ProvisionedConcurrencyConfigs": list(self._find(request)[0]["Warm"].values())}

    def list_functions(self, request):
        versions = (each for function in self.functions.values() for each in function["Versions"].values())
        wants_all = request.get("FunctionVersion") == "ALL"
        return {"Functions": [each for each in versions if wants_all or each["Version"] == _LATEST]}

    def get_function(self, request):
        function, qualifier = self._find(request)
        versions = Table(_MISSING)
        versions |= function["Versions"]
        configuration = versions[function["Aliases"].get(qualifier, {}).get("FunctionVersion", qualifier)]
        return {"Configuration": configuration, "Code": configuration}

    def get_policy(self, request):
        function, qualifier = self._find(request)
        statements = [each for (where, _), each in function["Statements"].items() if where == qualifier]
        return {"Policy": json.dumps({"Statement": statements})} if statements else Table(_MISSING)["policy"]

    def list_aliases(self, request):
        return {"Aliases": list(self._find(request)[0]["Aliases"].values())}

    def list_versions_by_function(self, request):
        return {"Versions": list(self._find(request)[0]["Versions"].values())}

    def create_event_source_mapping(self, request, reply):
        arn = self.arn(f"function:{request['FunctionName'].rpartition('function:')[2]}")
        self.mappings[reply["UUID"]] = {"FunctionArn": arn}
        self.update_event_source_mapping({"Enabled": True, "UUID": reply["UUID"]} | request, reply)

    def update_event_source_mapping(self, request, reply):
        mapping = self.mappings[request["UUID"]]
        mapping |= request | reply
        state = "Enabled" if mapping["Enabled"] else "Disabled"
        mapping |= {"State": state, "StateTransitionReason": "USER_INITIATED"}

    def delete_event_source_mapping(self, request, reply):
        self.mappings[request["UUID"]] |= {"State": "Deleting", "Deleted": self.now}

    def lose(self, arn):
        """Lambda disables the mappings of a queue or a function that is deleted."""
        for mapping in self.mappings.values():
            function = ":".join(mapping["FunctionArn"].split(":")[:7])
            if arn in (mapping["EventSourceArn"], function) and mapping["State"] == "Enabled":
                mapping |= {"Enabled": False, "State": "Disabled", "StateTransitionReason": "Lambda action"}

    def _is_gone(self, mapping):
        return "Deleted" in mapping and (self.now - mapping["Deleted"]).total_seconds() >= _SLOW_DELETE

    def get_event_source_mapping(self, request):
        if self._is_gone(self.mappings[request["UUID"]]):
            raise AwsError("read", _MISSING, "The resource you requested does not exist.")
        return self.mappings[request["UUID"]]

    def list_event_source_mappings(self, request):
        wanted = request.get("EventSourceArn")
        listed = (each for each in self.mappings.values() if wanted in (None, each["EventSourceArn"]))
        return {"EventSourceMappings": [each for each in listed if not self._is_gone(each)]}
