"""The export of a REST API's stage. moto's has no integrations, and ignores what was deployed."""

from testkit.serverless import openapi
from testkit.shim.service import Service, serves


class ApiGateway(Service):
    name = "apigateway"

    def __init__(self, shim):
        super().__init__(shim)
        self._deployed = {}

    def _integrations(self, region, api):
        for resource in self.ask(region, "GetResources", restApiId=api)["items"]:
            for method in resource.get("resourceMethods", {}).values():
                if integration := method.get("methodIntegration"):
                    yield integration.get("uri"), integration.get("credentials")

    @serves("CreateDeployment")
    def _deploy(self, call):
        reply = call.forward()
        self._deployed[reply["id"]] = list(self._integrations(call.region, call.params["restApiId"]))
        return reply

    @serves("GetExport")
    def _export(self, call):
        api, name = call.params["restApiId"], call.params["stageName"]
        deployment = self.ask(call.region, "GetStage", restApiId=api, stageName=name)["deploymentId"]
        # One that moto's CloudFormation made has not come through here.
        held = self._deployed.get(deployment) or self._integrations(call.region, api)
        return {"body": openapi(held)}

    @serves("UpdateIntegration")
    def _repoint(self, call):
        """moto lacks it. Only the URI can change here."""
        which = {name: call.params[name] for name in ("restApiId", "resourceId", "httpMethod")}
        old = self.ask(call.region, "GetIntegration", **which)
        (uri,) = (each["value"] for each in call.params["patchOperations"] if each["path"] == "/uri")
        new = {"type": old["type"], "integrationHttpMethod": old["httpMethod"], "uri": uri}
        return self.ask(call.region, "PutIntegration", **which, **new)
