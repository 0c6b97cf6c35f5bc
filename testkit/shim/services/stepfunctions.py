"""What Terraform's provider asks about a state machine, and moto lacks."""

from testkit.shim.service import Service, serves


class StepFunctions(Service):
    name = "stepfunctions"

    @serves("ValidateStateMachineDefinition")
    def _validate(self, call):
        return {"result": "OK", "diagnostics": []}

    @serves("ListStateMachineVersions")
    def _versions(self, call):
        return {"stateMachineVersions": []}
