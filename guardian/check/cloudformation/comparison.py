"""Compares a template with its deployed stack, and so for each stack nested in it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from guardian.check import files
from guardian.check.change import Action, ChangedResource, LostOutput, NotChecked
from guardian.check.cloudformation import assembly, identities, packaging, template, transforms
from guardian.check.cloudformation.deployed import Deployed, Proposal, Stacks
from guardian.check.cloudformation.functions import TemplateScope
from guardian.check.cloudformation.identities import Identity
from guardian.check.cloudformation.limits import DEEPEST_STACK, MOST_BYTES, MOST_NESTED_STACKS, Budget
from guardian.check.cloudformation.lines import Lines
from guardian.check.cloudformation.links import Output
from guardian.check.cloudformation.order import names_in, referred_first
from guardian.check.cloudformation.outcomes import Edit, ResourceOutcome
from guardian.check.cloudformation.parameters import Parameters, without_secrets
from guardian.check.cloudformation.template import Template
from guardian.check.cloudformation.transforms import Unexpanded
from guardian.check.departures import FROM_OUTPUTS
from guardian.model.errors import GuardianError
from guardian.model.placeholders import is_placeholder, placeholder
from guardian.services import paths
from guardian.services.declare.tools import Declared

_NESTED = "AWS::CloudFormation::Stack"
_GROUP = "AWS::EC2::SecurityGroup"
_OUTPUT = "Outputs."
_OWN = re.compile(r"(Endpoint.*Address|AllocationId|DNSName|DomainName|Endpoint|StreamArn|Ur[il])$")
"""The attributes that identify their resource. A subnet's `VpcId` does not."""
_RETAINING = ("Retain", "RetainExceptOnCreate")
_SAME_CODE = (
    "Its code is at a local path, and is taken to be unchanged, so its alias stays on the old role. "
    "New code would move it. Check the output of `sam package`, or a change set."
)
_SNAPSHOT_BY_DEFAULT = ("AWS::RDS::DBCluster", "AWS::RDS::DBInstance")


@dataclass
class Family:
    """What a stack shares with all those nested in it."""

    stacks: Stacks
    types: Mapping[str, Declared]
    budget: Budget
    is_at_the_gate: bool = False
    """Secrets are hidden, and nested templates come from S3, unless they are beside their parent on disk."""
    is_skipped: bool = False
    """The CDK skips a stack whose template is the same, even if an output that it reads has changed."""
    nested: int = 0

    def proposal(self, path: Path, deployed: Deployed, parameters: Mapping[str, Any]) -> Proposal:
        return replace(self.parsed(files.name_of(path), _text_of(path), deployed, parameters), path=path)

    def uploaded(self, url: str, deployed: Deployed, parameters: Mapping[str, Any]) -> Proposal:
        return self.parsed(
            f"The template of {deployed.name}", self.stacks.uploaded(url), deployed, parameters
        )

    def parsed(self, name: str, text: str, deployed: Deployed, parameters: Mapping[str, Any]) -> Proposal:
        self.budget.spend(characters=len(text))
        document = template.parse(text, name)
        if self.is_at_the_gate:
            parameters = without_secrets(parameters, paths.table(document, "Parameters"))
        unpackaged = packaging.package(document, deployed.template)
        document = transforms.expanded(document, parameters, self.stacks.near.region, self.budget)
        return Proposal(
            template.typed(self.budget.counted(document), name), parameters, unpackaged=unpackaged
        )

    def adopt(self, address: str) -> None:
        self.nested += 1
        if self.nested > MOST_NESTED_STACKS:
            raise GuardianError(f"{address} is over the limit of {MOST_NESTED_STACKS} nested stacks in one.")
        if address.count("/") > DEEPEST_STACK:
            raise GuardianError(f"{address} is over the limit of {DEEPEST_STACK} levels of nested stacks.")


class Comparison:
    def __init__(self, family: Family, deployed: Deployed, proposal: Proposal, prefix: str = "") -> None:
        stacks = self._stacks = family.stacks
        self._family, self._types, self._doubts = family, family.types, stacks.doubts
        self._deployed, self._proposal, self._prefix = deployed, proposal, prefix
        self._taken: dict[bool, set[Output]] = {False: set(), True: set()}
        self._stand_ins: dict[str, set[str]] = {}
        self._was = cache(self._find_was)
        self._lines = Lines(proposal.path, proposal.template, deployed.template)
        self._old, self._outcome = cache(self._find_old), cache(self._find_outcome)
        self._old_child, self._child = cache(self._find_old_child), cache(self._find_child)
        was = Parameters(stacks, deployed, deployed.template, deployed.parameters, is_resolved=True)
        will = Parameters(
            stacks, deployed, proposal.template, proposal.parameters, proposal.changes is not None
        )
        self._before, self._after = self._scope(was, is_new=False), self._scope(will, is_new=True)
        self._work_out()

    def _work_out(self) -> None:
        for scope in (self._before, self._after):
            for name in referred_first(scope.template.conditions or {}):
                scope.holds(name)
        was, will = (
            referred_first({name: each.properties for name, each in scope.template.resources.items()})
            for scope in (self._before, self._after)
        )
        for name in was:
            self._old(name)
        for name in will:
            if (new := self._outcome(name).new) and new.type == _NESTED:
                self._child(name)
        self.outputs = {name: self._output(name) for name in self._proposal.template.outputs or ()}

    def results(self) -> Iterator[ChangedResource | NotChecked]:
        for name in dict.fromkeys((*self._proposal.template.resources, *self._deployed.physical_ids)):
            old, outcome = self._old(name), self._outcome(name)
            action, new, doubt = outcome.action, outcome.new, outcome.doubt
            is_retained, policy = False, None
            if old and action in (Action.DELETE, Action.REPLACE):
                policy = self._policy(name, action)
                if what := self._doubts.within(policy):
                    doubt = f"Whether it is retained depends on {what}."
                is_retained = policy in _RETAINING or what is not None
            if is_retained:
                yield replace(self._resource(name, Action.KEEP, old, old), leaves="itself")
                action, old = Action.CREATE, None
            if either := new or old:
                if either.type == _NESTED:
                    child = self._child(name)
                    yield from child.results() if isinstance(child, Comparison) else [child]
                if either.type != _NESTED or _NESTED in self._types:
                    resource = self._resource(name, action, old, new)
                    if resource.is_removed and (shown := list(self._shown(name))):
                        resource = replace(resource, before={**(resource.before or {}), FROM_OUTPUTS: shown})
                    yield replace(resource, leaves="snapshot") if policy == "Snapshot" else resource
            if doubt := doubt or self._doubt_about_alias(name, old, new):
                yield self._unresolved(name, doubt)
        yield from self._publish()

    def _doubt_about_alias(self, name: str, old: Identity | None, new: Identity | None) -> str | None:
        """SAM publishes no version for a new role, but does for new code."""
        if not (name in self._proposal.unpackaged and old and new):
            return None
        unmade = self._proposal.template.resources.keys() - self._deployed.physical_ids
        is_published = any(each.startswith(f"{name}Version") for each in unmade)
        return (
            None if is_published or old.properties.get("Role") == new.properties.get("Role") else _SAME_CODE
        )

    def as_deployed(self) -> Iterator[ChangedResource]:
        self._stacks.links.taken[self._stacks.near.region, self._deployed.name] = self._taken[False]
        olds = ((name, self._old(name)) for name in self._deployed.physical_ids)
        return (self._resource(name, Action.KEEP, it, it) for name, it in olds if it and it.type != _NESTED)

    # Outputs and exports

    def _publish(self) -> Iterator[NotChecked]:
        """Tell the stacks that are deployed later, and note what other stacks may miss."""
        links, region = self._stacks.links, self._stacks.near.region
        old, new = self._offered(self._before), self._offered(self._after)
        links.values |= {output: self.outputs[name] for output, name in new.items()}
        links.taken[region, self._deployed.name] = self._taken[True]
        for output, name in old.items():
            address, value = f"{self._prefix}{_OUTPUT}{name}", links.values.get(output)
            lost = LostOutput(address, self._deployed.id or "", "changed" if output in new else "removed")
            if output.stack or (
                output in new and value in (self._deployed.outputs.get(name), self._was(name))
            ):
                links.removed |= {output: lost} if output not in new else {}
                continue
            # Only a stack that is deployed earlier has let go of it by then.
            importers = self._stacks.importers(output.name)
            users = tuple(it for it in importers if output in links.taken.get((region, it), [output]))
            if users and self._is_in_doubt(output, new):
                reason = f"Only the deploy will tell whether export {output.name} stays, as {users[0]} needs."
                yield NotChecked(address=address, why="unresolved", reason=reason)
            elif users:
                links.removed[output] = lost._replace(export=output.name, users=users)

    def _offered(self, scope: TemplateScope) -> dict[Output, str]:
        """Each output and each export, with the output's logical id."""
        region, found = self._stacks.near.region, {}
        for name, each in (scope.template.outputs or {}).items():
            if isinstance(each, dict) and scope.holds(each.get("Condition", "true")):
                found[Output(region, self._deployed.name, name)] = name
                if export := paths.text(scope.resolve(each.get("Export")), "Name"):
                    found[Output(region, "", export)] = name
        return found

    def _is_in_doubt(self, export: Output, new: Mapping[Output, str]) -> bool:
        """Another way to spell an attribute may give the same value. A new resource does not."""
        if export not in new:
            return bool(self._doubts.within([export, *new]))
        named = names_in((self._proposal.template.outputs or {})[new[export]])
        actions = {self._outcome(it).action for it in named if it in self._proposal.template.resources}
        return is_placeholder(str(self.outputs[new[export]])) and actions.isdisjoint(
            (Action.CREATE, Action.REPLACE)
        )

    def _find_was(self, name: str) -> Any:
        was = (self._deployed.template.outputs or {}).get(name)
        return self._before.resolve(was.get("Value")) if isinstance(was, dict) else None

    def _shown(self, name: str) -> Iterator[str]:
        """A deployed output tells what only AWS knows of a resource, such as a distribution's host name."""
        forms = {output: str(self._was(output)) for output in self._deployed.outputs}
        for output, stand_in in product(forms, self._stand_ins.get(name, ())):
            (head, found, tail), value = forms[output].partition(stand_in), self._deployed.outputs[output]
            if found and value.startswith(head) and value.endswith(tail):
                yield value.removeprefix(head).removesuffix(tail).removeprefix("https://").rstrip("/")

    def _resource(
        self, name: str, action: Action, old: Identity | None, new: Identity | None
    ) -> ChangedResource:
        either = new or old
        assert either
        return ChangedResource(
            address=self._prefix + name,
            type=either.type,
            action=action,
            near=self._stacks.near,
            before=(old or either).values if action is not Action.CREATE else None,
            after=new.values if new else None,
            block=self._prefix + name,
            locate=partial(self._lines.of, name),
        )

    def _unresolved(self, name: str, reason: str) -> NotChecked:
        arn = old.arn if (old := self._old(name)) else None
        return NotChecked(address=self._prefix + name, resource=arn, why="unresolved", reason=reason)

    def _policy(self, name: str, action: Action) -> Any:
        """A resource that leaves the template goes by the policy that it was deployed with."""
        if told := (self._proposal.changes or {}).get(name, {}).get("PolicyAction"):
            return told.removeprefix("ReplaceAnd")
        if action is Action.DELETE:
            was = self._deployed.template.resources[name]
            default = "Snapshot" if was.type in _SNAPSHOT_BY_DEFAULT else "Delete"
            return self._before.resolve(was.deletion_policy or default)
        return self._after.resolve(self._proposal.template.resources[name].update_replace_policy)

    def _find_old(self, name: str) -> Identity | None:
        was, physical = self._deployed.template.resources.get(name), self._deployed.physical_ids.get(name)
        if was is None or physical is None:
            return None
        properties = _properties(self._before, was)
        declared, near = self._types.get(was.type), self._stacks.near
        old = identities.existing(was.type, declared, physical, properties, near)
        # Without a VpcId, a security group's physical id is its name.
        if was.type == _GROUP and not old.arn and (id := self._stacks.security_group_named(physical)):
            return replace(old, arn=identities.existing(was.type, declared, id, properties, near).arn)
        return old

    def _find_outcome(self, name: str) -> ResourceOutcome:
        old, wanted = self._old(name), self._proposal.template.resources.get(name)
        listed = None if self._proposal.changes is None else self._proposal.changes.get(name, {})
        if listed is not None:
            stays: bool | str = listed.get("Action") != "Remove" and bool(listed or old)
        else:
            stays = wanted is not None and self._after.holds(wanted.condition or "true")
        if wanted is None or not stays:
            return ResourceOutcome(Action.DELETE, None)
        if what := self._doubts.within(stays):
            return ResourceOutcome(Action.KEEP, old, f"Whether it exists depends on {what}.")
        declared, properties = self._types.get(wanted.type), _properties(self._after, wanted)
        edit = Edit(wanted.type, declared, self._stacks.near, self._doubts, listed)
        return edit.outcome(self._prefix + name, old, properties)

    # Nested stacks

    def _find_old_child(self, name: str) -> Deployed:
        old = self._old(name)
        return self._stacks.stack(old.id) if old else Deployed(placeholder(self._prefix + name))

    def _find_child(self, name: str) -> "Comparison | NotChecked":
        try:
            self._family.adopt(self._prefix + name)
            if (nested := self._nested(name)) is None:
                way_out = "A change set that is made with --include-nested-stacks shows it."
                return self._unresolved(name, f"Its template is not on disk. {way_out}")
            return Comparison(self._family, *nested, f"{self._prefix}{name}/")
        except Unexpanded as why:
            return why.not_checked(self._prefix + name, is_deployed=self._old(name) is not None)

    def _nested(self, name: str) -> tuple[Deployed, Proposal] | None:
        changes, parent = self._proposal.changes, self._proposal.path
        if own := (changes or {}).get(name, {}).get("ChangeSetId"):
            return self._stacks.change_set(own)
        deployed, old, new = self._old_child(name), self._old(name), self._outcome(name).new
        if new is None:
            return deployed, Proposal(Template())
        url, was = str(new.properties.get("TemplateURL")), paths.table(old and old.properties, "Parameters")
        # The child was told real values, where the parent's side has placeholders for what only AWS knows.
        given = {
            key: deployed.given.get(key, value) if was.get(key) == value else value
            for key, value in paths.table(new.properties, "Parameters").items()
        }
        if parent and (path := assembly.nested_template(parent.parent, url)):
            return deployed, self._family.proposal(path, deployed, given)
        # An update reads the URL again, and another template may be there by now.
        if self._family.is_at_the_gate and not parent and (changes is None or name in changes):
            return deployed, self._family.uploaded(url, deployed, given)
        if old and old.properties.get("TemplateURL") == url:
            return deployed, Proposal(deployed.template, given)
        return None

    # What the intrinsic functions ask

    def _scope(self, parameters: Parameters, *, is_new: bool) -> TemplateScope:
        @cache
        def ref(name: str) -> Any:
            if (value := parameters.value(name)) is not None:
                return value
            return found.id if (found := self._identity(name, is_new)) else self._missing(name)

        attribute, taken = cache(partial(self._attribute, is_new)), partial(self._take, is_new)
        return TemplateScope(parameters.template, self._doubts, ref, attribute, taken, self._family.budget)

    def _identity(self, name: str, is_new: bool) -> Identity | None:
        return self._outcome(name).new if is_new else self._old(name)

    def _attribute(self, is_new: bool, name: str, attribute: str) -> Any:
        found = self._identity(name, is_new)
        if found is None or found.type != _NESTED or not attribute.startswith(_OUTPUT):
            given = found.attribute(attribute) if found else self._missing(name)
            if not is_new and _OWN.search(attribute) and is_placeholder(str(given)):
                self._stand_ins.setdefault(name, set()).add(str(given))
            return given
        output, value = attribute.removeprefix(_OUTPUT), None
        if not is_new:
            value = self._old_child(name).outputs.get(output)
        elif isinstance(child := self._child(name), Comparison):
            value = child.outputs.get(output)
        return self._missing(f"{name}.{attribute}") if value is None else value

    def _output(self, name: str) -> Any:
        defined = (self._proposal.template.outputs or {}).get(name)
        value = defined.get("Value") if isinstance(defined, dict) else None
        resolved = self._after.resolve(value)
        # What has not changed is spelled as the stack spells it, which the old side of the parent also sees.
        return self._deployed.outputs.get(name, resolved) if self._was(name) == resolved else resolved

    def _take(self, is_new: bool, given: Mapping[str, Any]) -> Any:
        near, stack = self._stacks.near, given.get("StackName", "")
        if f":{near.account}:" not in str(given.get("RoleArn", f":{near.account}:")):
            return self._doubts.about("an output of a stack in another account", given)
        output = Output(str(given.get("Region", near.region)), stack, given["OutputName"])
        self._taken[is_new].add(output)
        follows = is_new and not self._family.is_skipped
        now, coming = self._stacks.value(output), self._stacks.links.values.get(output) if follows else None
        # An export cannot change while it is imported. An output can, and its reader gets the new value.
        value = (coming or now) if stack else (now or coming)
        return value or self._doubts.about(
            f"an {'output' if stack else 'export'} that does not exist yet", output
        )

    def _missing(self, name: str) -> str:
        return self._doubts.about(f"{name}, which could not be worked out", self._prefix)


def _text_of(path: Path) -> str:
    is_large = False
    with suppress(OSError):  # Standard input has no size, and the read names any other cause.
        is_large = path.stat().st_size > MOST_BYTES
    if is_large or len(raw := files.read_bytes(path)) > MOST_BYTES:
        raise GuardianError(
            f"{files.name_of(path)} is over the limit of {MOST_BYTES:,} bytes for a template."
        )
    return files.as_text(raw)


def _properties(scope: TemplateScope, definition: template.Definition) -> dict[str, Any]:
    resolved = scope.resolve(definition.properties or {})
    if not isinstance(resolved, dict) or "Fn::Transform" in resolved:
        raise Unexpanded(
            "sets a resource's properties by a macro, or by a condition that cannot be worked out"
        )
    return resolved
