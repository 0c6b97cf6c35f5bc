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
