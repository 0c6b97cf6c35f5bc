"""APIs, buckets and state machines."""

from copy import deepcopy

from testkit.recorded.account import Service, Table
from testkit.serverless import openapi


class Apis(Service):
    """HTTP and WebSocket APIs. A deployment is a copy of the API."""

    client, source = "apigatewayv2", "apigateway"

    def __init__(self, account):
        super().__init__(account)
        self.apis = Table("NotFoundException")

    def _of(self, request, part):
        return self.apis[request["ApiId"]][part]

    def create_api(self, request, reply):
        parts = {name: Table("NotFoundException") for name in ("routes", "ends", "deployments", "stages")}
        self.apis[reply["ApiId"]] = request | reply | parts

    def delete_api(self, request, reply):
        self.apis.delete(request["ApiId"])

    def create_integration(self, request, reply):
        self._of(request, "ends").setdefault((request | reply)["IntegrationId"], {}).update(request | reply)

    update_integration = create_integration

    def create_route(self, request, reply):
        self._of(request, "routes")[reply["RouteId"]] = request | reply

    def delete_route(self, request, reply):
        self._of(request, "routes").delete(request["RouteId"])

    def create_deployment(self, request, reply):
        routed = (it["Target"].removeprefix("integrations/") for it in self._of(request, "routes").values())
        held = deepcopy([self._of(request, "ends")[each] for each in routed])
        self._of(request, "deployments")[reply["DeploymentId"]] = {"CreatedDate": self.now, "held": held}
        if "StageName" in request:
            self.create_stage(request | reply, {})

    def create_stage(self, request, reply):
        self._of(request, "stages").setdefault(request["StageName"], {}).update(request)

    update_stage = create_stage

    def delete_stage(self, request, reply):
        self._of(request, "stages").delete(request["StageName"])

    def get_apis(self, request):
        return {"Items": list(self.apis.values())}

    def get_api(self, request):
        return self.apis[request["ApiId"]]

    def get_routes(self, request):
        return {"Items": list(self._of(request, "routes").values())}

    def get_integrations(self, request):
        return {"Items": list(self._of(request, "ends").values())}

    def get_stages(self, request):
        return {"Items": list(self._of(request, "stages").values())}

    def get_stage(self, request):
        return self._of(request, "stages")[request["StageName"]]

    def get_deployment(self, request):
        return self._of(request, "deployments")[request["DeploymentId"]]

    def export_api(self, request):
        held = self._of(request, "deployments")[self.get_stage(request)["DeploymentId"]]["held"]
        return {"body": openapi((it["IntegrationUri"], it.get("CredentialsArn")) for it in held)}


class Buckets(Service):
    """Its writes come as CloudTrail records them, which is the request's XML under older names."""

    client = "s3"

    def __init__(self, account):
        super().__init__(account)
        self.buckets = Table("NoSuchBucket")

    def on_record(self, name, request):
        bucket = request.get("bucketName")
        if name == "CreateBucket":
            self.buckets.setdefault(bucket, {})
        elif name == "DeleteBucket":
            self.buckets.delete(bucket)
        elif name in ("PutBucketNotification", "PutBucketEncryption"):
            self.buckets[bucket] |= request

    def list_buckets(self, request):
        return {"Buckets": [{"Name": name} for name in self.buckets]}

    def get_bucket_notification_configuration(self, request):
        xml = self.buckets[request["Bucket"]].get("NotificationConfiguration", {})
        names = {"CloudFunction": "LambdaFunction", "Queue": "Queue", "Topic": "Topic"}
        return {
            f"{new}Configurations": [{f"{new}Arn": it[old], "Events": [it["Event"]]}]
            for old, new in names.items()
            if (it := xml.get(f"{old}Configuration"))
        }

    def get_bucket_encryption(self, request):
        default = {"Rule": {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"}}}
        xml = self.buckets[request["Bucket"]].get("ServerSideEncryptionConfiguration", default)
        return {"ServerSideEncryptionConfiguration": {"Rules": [xml["Rule"]]}}


class StateMachines(Service):
    """CloudTrail hides a definition, so a story gives it with `define`."""

    client, source = "stepfunctions", "states"

    def __init__(self, account):
        super().__init__(account)
        self.machines = Table("StateMachineDoesNotExist")

    def create_state_machine(self, request, reply):
        arn = self.arn(f"stateMachine:{request['name']}", "states")
        self.machines[arn] = request | {"stateMachineArn": arn, "definition": "{}"}

    def update_state_machine(self, request, reply):
        self.machines[request["stateMachineArn"]] |= request | {"definition": "{}"}

    def define(self, arn, definition):
        self.machines[arn]["definition"] = definition

    def delete_state_machine(self, request, reply):
        self.machines.delete(request["stateMachineArn"])

    def list_state_machines(self, request):
        return {"stateMachines": list(self.machines.values())}

    def describe_state_machine(self, request):
        return self.machines[request["stateMachineArn"]]
