"""Finds who still mentions what a change takes away, once the change has ended."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from guardian.check.addresses import plan_of
from guardian.check.change import Action, ChangedResource, Unknown, texts
from guardian.check.configuration import Manner, Setting, is_named_for, settings
from guardian.check.departures import Departure, identifiers, is_of_aws, is_revision, names
from guardian.check.predictions import Predicted, Snapshot
from guardian.check.states import Transition
from guardian.model.arns import Arn
from guardian.model.facts import LEADER, Set
from guardian.model.kinds import Catalog
from guardian.model.mentions import Identifiers, name_in_variables


class Mention(NamedTuple):
    target: Departure
    user: Predicted
    attribute: str
    manner: Manner
    runners: Sequence[Predicted] = ()
    """What runs the user, if that is a revision or a link."""
    is_certain: bool = True
    """False if it was in a text that only the deploy will tell."""
    is_declared: bool = False
    """Then the rules have the say, also where they find the loss harmless."""


class Search:
    def __init__(
        self,
        gone: Sequence[Departure],
        resources: Iterable[Predicted],
        transitions: Iterable[Transition],
        catalog: Catalog,
    ) -> None:
        self._resources, self._catalog = list(filter(is_of_aws, resources)), catalog
        self._transitions = {each.resource: each for each in transitions}
        self._by_identifier = {it: each for each in gone for it in each.identifiers}
        self._by_name: dict[str, dict[tuple[str, Arn], Departure]] = {}
        for each in gone:
            for name in each.names:
                self._by_name.setdefault(name, {})[each.old.resource.type, each.old.resource.near] = each
        sought = Identifiers((*self._by_identifier, *self._by_name))
        self._in_text = cache(lambda text: frozenset(sought.found_in(text)))
        self._holders = [each for each in self._resources if gone and _may_hold(each, sought)]
        self._staying = [each for each in self._holders if each.resource.after is not None]

    def mentions(self) -> Iterator[Mention]:
        by_link: dict[Predicted, list[Mention]] = {}
        for each in self._declared_or_not():
            if not each.is_declared:
                yield each
            elif _is_link(each.user):
                by_link.setdefault(each.user, []).append(each)
        for link, runners in self._mentioners(by_link).items():
            yield from (each._replace(runners=runners) for each in by_link[link])

    def _mentioners(self, links: Collection[Predicted]) -> dict[Predicted, list[Predicted]]:
        """To the rules an instance profile is idle, and needs no role, if only an EC2 instance has it."""
        sought = [Departure.whole(each, each.after) for each in links]
        rest = (each for each in self._resources if each not in links) if links else ()
        found: dict[Predicted, list[Predicted]] = {}
        for each in Search(sought, rest, self._transitions.values(), self._catalog)._declared_or_not():
            if each.is_certain and not each.is_declared and each.manner.is_use:
                found.setdefault(each.target.old, []).append(each.user)
        return found

    def _declared_or_not(self) -> Iterator[Mention]:
        for user in self._holders:
            resource, is_run = user.resource, is_revision(user)
            yield from self._hidden(user)
            # A service that ignores changes goes on running the revision that Terraform deregisters.
            old = self._held(user, resource.before, user.before) if is_run and resource.is_removed else ()
            for end, found in (
                (user.after, self._held(user, resource.after, user.after)),
                (user.before, old),
            ):
                for each in found:
                    if each.is_declared or not is_run:
                        yield each
                    elif runners := self._runners(user, end):
                        yield each._replace(runners=runners)

    def _held(self, user: Predicted, values: Any, end: Snapshot) -> Iterator[Mention]:
        """A value that will be recomputed is `Unknown` here, and so holds nothing."""
        for attribute, value in values.items() if self._holds_any(values) else ():
            for target, setting, found in self._named(user, attribute, value):
                if setting.manner is Manner.VARIABLE or not self._is_echo(user, setting, found, target):
                    is_declared = self._is_declared(user, end, target)
                    yield Mention(target, user, attribute, setting.manner, is_declared=is_declared)

    def _hidden(self, user: Predicted) -> Iterator[Mention]:
        """One unknown image makes all of `container_definitions` unknown, with any literal ARN in it."""
        resource = user.resource
        for attribute, code in resource.expressions.items() if resource.action is not Action.KEEP else ():
            was, will = user.before.values.get(attribute), (resource.after or {}).get(attribute)
            if isinstance(will, Unknown) and isinstance(was, str) and was.lstrip().startswith(("[", "{")):
                for target, setting, _ in self._named(user, attribute, was):
                    if target.old.resource.block not in code.blocks:
                        yield Mention(target, user, attribute, setting.manner, is_certain=False)

    def _named(self, user: Predicted, attribute: str, value: Any) -> Iterator[tuple[Departure, Setting, str]]:
        for setting in settings(user.resource.type, attribute, value) if self._holds_any(value) else ():
            found = filter(self._by_identifier.__contains__, self._in_text(setting.text))
            targets = [(self._by_identifier[it], it) for it in sorted(found) if it not in self._still_had]
            bare = self._by_name.get(setting.text, {}).values()
            targets += [(each, setting.text) for each in bare if self._is_its_name(user, setting, each.old)]
            yield from ((each, setting, it) for each, it in targets if each.old is not user)

    def _holds_any(self, value: Any) -> bool:
        return any(map(self._in_text, texts(value)))

    def _found_in(self, value: Any) -> set[str]:
        return {found for text in texts(value) for found in self._in_text(text)}

    def _is_its_name(self, user: Predicted, setting: Setting, target: Predicted) -> bool:
        arn, type, here = target.before.arn, user.resource.type, user.resource.near
        there = Arn.parse(arn) if arn else target.resource.near
        if any(a and b and a != b for a, b in ((here.region, there.region), (here.account, there.account))):
            return False
        # The plans of dev and of prod have the same names, in two accounts.
        anywhere = self._namesakes.get(setting.text, ())
        namesakes = [(it, near) for it, near in anywhere if len({near.account, here.account} - {""}) < 2]
        if setting.manner in (Manner.VARIABLE, Manner.WATCHES):
            return bool(arn and name_in_variables(arn) == setting.text and not namesakes)
        rivals = (other for other, near in namesakes if near == here or not there.region)
        return is_named_for(type, setting.path, target.resource.type) and not any(
            is_named_for(type, setting.path, other) for other in rivals
        )

    def _is_declared(self, user: Predicted, end: Snapshot, target: Departure) -> bool:
        declared, catalog, arn = self._transitions.get(user.resource), self._catalog, target.old.before.arn
        if not (declared and arn and target.old.resource in self._transitions):
            return False
        state = declared.after if end is user.after else declared.before
        leaders = (
            says.value for _, says in state.said.values() if isinstance(says, Set) and says.slot == LEADER
        )
        named = state.targets.union(filter(None, leaders))
        wholes = (container(each) for each in named if (container := catalog.kind(each).container))
        return catalog.key(arn) in map(catalog.key, (*named, *wholes))

    def _is_echo(self, user: Predicted, setting: Setting, found: str, target: Departure) -> bool:
        """A route table's `route` repeats its `aws_route`s. But a plan leaves out `dynamic` blocks too,
        so a block is an echo only if something that is attached to the user gives the identifier up."""
        code, attribute = user.resource.expressions, setting.path[0]
        if not user.resource.type.startswith("aws"):
            return False
        value = (user.resource.after or user.before.values)[attribute]
        is_block = isinstance(value, list) and isinstance(value[0], dict)
        # A bucket's public access block has `skip_destroy` only so that it goes with its bucket.
        is_left = user.resource.leaves and user.before.values.get("id") == found
        if is_left or (code and attribute not in code and not is_block):
            return True
        if attribute in code and setting.text in code[attribute].literals:
            return False
        if is_block and _is_repointed(user.resource, setting, target):
            return True
        return any(
            own not in names(user, user.before) or is_named_for(other.type, (argument,), user.resource.type)
            for own in (user.before.id, user.before.arn)
            for other, argument in self._given_up.get((found, own), ())
            if other.near == user.resource.near or plan_of(other.address) == plan_of(user.resource.address)
            # A VPC shows its default security group, but is not what gave that group its `vpc_id`.
            if is_block or other.type != target.old.resource.type
        )

    def _runners(self, revision: Predicted, end: Snapshot) -> list[Predicted]:
        arn = end.arn or ""
        spelled = [self._catalog.key(arn), *identifiers(revision, end)]
        if end is revision.after:
            spelled.append(arn.rpartition(":")[0])  # With no revision, a family stands for its latest.
        found = (each for it in spelled if it for each in self._referrers.get(it, ()))
        return [each for each in dict.fromkeys(found) if each is not revision]

    @cached_property
    def _still_had(self) -> set[str]:
        own = (each for each in self._staying if self._holds_any([each.after.arn, each.after.id]))
        return {it for each in own for it in identifiers(each, each.after)}

    @cached_property
    def _namesakes(self) -> dict[str, set[tuple[str, Arn]]]:
        found: dict[str, set[tuple[str, Arn]]] = {}
        for each in self._staying:
            for name in names(each, each.after) & self._by_name.keys():
                found.setdefault(name, set()).add((each.resource.type, each.resource.near))
        return found

    @cached_property
    def _given_up(self) -> dict[tuple[str, object], set[tuple[ChangedResource, str]]]:
        """What stops holding an identifier, with each argument, by that and the argument's value."""
        found: dict[tuple[str, object], set[tuple[ChangedResource, str]]] = {}
        for each in (each.resource for each in self._holders if each.resource.action is not Action.KEEP):
            dropped = self._found_in(each.before) - self._found_in(each.after)
            for identifier, (argument, value) in product(dropped, (each.before or {}).items()):
                if isinstance(value, str):
                    found.setdefault((identifier, value), set()).add((each, argument))
        return found

    @cached_property
    def _referrers(self) -> dict[str, list[Predicted]]:
        found: dict[str, list[Predicted]] = {}
        for each in (each for each in self._resources if each.resource.after is not None):
            declared = self._transitions.get(each.resource)
            keys = map(self._catalog.key, declared.after.targets if declared else ())
            for text in {*keys, *texts(each.after.values)}:
                found.setdefault(text, []).append(each)
        return found


def _is_repointed(user: ChangedResource, setting: Setting, target: Departure) -> bool:
    """A group's `launch_template` gets a new `id`, while the plan still shows the old `name` beside it."""
    attribute, *inner = setting.path
    blocks = zip(*((end or {}).get(attribute) or () for end in (user.before, user.after)), strict=False)
    return len(inner) == 1 and any(
        will.get(inner[0]) == setting.text
        and isinstance(will.get(key), Unknown)
        and old in target.identifiers
        for was, will in blocks
        if isinstance(was, dict) and isinstance(will, dict)
        for key, old in was.items()
        if isinstance(old, str)
    )


def _may_hold(each: Predicted, sought: Identifiers) -> bool:
    """Most of a plan is kept and holds nothing that is sought. One look at all its texts shows that."""
    is_changed = each.resource.action is not Action.KEEP
    return is_changed or any(sought.found_in("\n".join(texts([each.after.arn, each.after.values]))))


def _is_link(each: Predicted) -> bool:
    """Does it stay, and is it live only through what uses it?"""
    if each.declared is None or each.declared.is_attachment:
        return False
    return not (each.declared.kind.can_be_live or each.resource.is_removed)
