"""What a call to CloudFormation asks of a stack, from its parameters as CloudTrail spells them."""

from msgspec import Struct, field, structs

from guardian.check.cloudformation.comparison import Family
from guardian.check.cloudformation.deployed import Deployed, Proposal, Stacks
from guardian.check.cloudformation.links import Links
from guardian.check.cloudformation.parameters import without_secrets
from guardian.check.cloudformation.template import Template
from guardian.check.harms import AwsFactory

EXECUTE, UPDATE, DELETE = OPERATIONS = "ExecuteChangeSet", "UpdateStack", "DeleteStack"


class _Parameter(Struct, frozen=True, rename="camel"):
    parameter_key: str = ""
    parameter_value: str = ""
    use_previous_value: bool = False


class StackCall(Struct, frozen=True, rename="camel"):
    operation: str
    region: str
    account: str = ""
    stack: str = field(default="", name="stackName")
    change_set_name: str = ""
    template_body: str = ""
    template_url: str = field(default="", name="templateURL")
    parameters: tuple[_Parameter, ...] = ()
    retain_resources: tuple[str, ...] = ()
    is_being_deleted: bool = False

    def resolved(self, reader: AwsFactory) -> "StackCall | None":
        """With its stack's name and its change set's ARN. None if the stack has yet to be created."""
        stacks = Stacks(reader(self.account, self.region), self.region, Links())
        stack, change_set = self.stack, ""
        if self.operation == EXECUTE:
            told = stacks.described_change_set(self.change_set_name, stack)
            stack, change_set = told["StackId"], told["ChangeSetId"]
        if (found := stacks.described(stack)) is None:
            return None
        is_going = found["StackStatus"] == "DELETE_IN_PROGRESS"
        return structs.replace(
            self, stack=found["StackName"], change_set_name=change_set, is_being_deleted=is_going
        )

    def sides(self, family: Family) -> tuple[Deployed, Proposal]:
        if self.operation == EXECUTE:
            return family.stacks.change_set(self.change_set_name)
        deployed = family.stacks.stack(self.stack)
        if self.operation == DELETE:
            retained = {name: {"PolicyAction": "Retain"} for name in self.retain_resources}
            return deployed, Proposal(Template(), changes=retained)
        return deployed, self._update(family, deployed)

    def _update(self, family: Family, deployed: Deployed) -> Proposal:
        """Unlike in `cdk deploy`, a parameter that is left out goes back to its default."""
        kept = {each.parameter_key for each in self.parameters if each.use_previous_value}
        given = {each.parameter_key: each.parameter_value for each in self.parameters}
        given |= {name: deployed.given.get(name, "") for name in kept}
        if self.template_url:
            return family.uploaded(self.template_url, deployed, given)
        if self.template_body:
            return family.parsed("TemplateBody", self.template_body, deployed, given)
        previous = deployed.template  # UsePreviousTemplate
        return Proposal(previous, without_secrets(given, previous.parameters or {}))
