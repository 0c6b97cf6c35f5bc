"""EC2's events, as facts. CloudTrail writes them in two casings, with and without a wrapper."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, NamedTuple

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Gone, Implied, Ref, Set, Tagged, UpdateStarted
from guardian.services import paths
from guardian.services.ec2 import shapes
from guardian.services.ec2.images import IMAGE
from guardian.services.ec2.shapes import CONTENTS, DEFAULT, LATEST, TARGET
from guardian.services.service import Handler, Said

_DELETED = "SuccessfullyDeletedLaunchTemplateVersions[]|SuccessfullyDeletedLaunchTemplateVersionSet[]"


class _Event(NamedTuple):
    near: Arn
    request: dict[str, Any]
    reply: dict[str, Any]

    def template(self, described: object) -> tuple[str | None, str | None]:
        """Its ARN by id and by name. A request gives one of them, and a reply both."""
        ids = (
            shapes.by_id(self.near, paths.text(each, "LaunchTemplateId"))
            for each in (described, self.request)
        )
        name = paths.text([described, self.request], "LaunchTemplateName")
        return next(filter(None, ids), None), shapes.by_name(self.near, name)


def _unwrapped(handle: Callable[[_Event], Said]) -> Handler:
    @wraps(handle)
    def handler(call: Call) -> Said:
        request = paths.table(call.request, f"{call.name}Request") or call.request
        reply = paths.table(call.response, f"{call.name}Response") or call.response
        is_declined = paths.first(reply, "Return") in (False, "false")
        if paths.first(request, "DryRun") not in (True, "true") and not is_declined:
            yield from handle(_Event(call.home(), request, reply))

    return handler


def _name_taken(name: str, template: str, versions: Iterable[object]) -> Said:
    # UpdateStarted, and not Set, which would come before what a delete of the same second implies.
    for suffix in ("", *(f":{version}" for version in versions)):
        yield name + suffix, UpdateStarted(TARGET, template, (Ref(template + suffix),))


def _name_shown(name: str | None, template: str | None, versions: Iterable[object] = ()) -> Said:
    """The template may be older than the log, and so may the groups that named it."""
    if name and template:
        for suffix in ("", *(f":{version}" for version in (LATEST, DEFAULT, *versions))):
            yield name + suffix, Implied(TARGET, template, (Ref(template + suffix),))


def _new_version(template: str, number: int, contents: tuple[Ref, ...]) -> Said:
    version, fallback = f"{template}:{number}", shapes.fallback(template, number)
    yield version, Exists(created=True)
    yield version, Set(CONTENTS, refs=contents)
    yield fallback, Set(TARGET, refs=(Ref(version),))
    yield f"{template}:{LATEST}", Set(TARGET, str(number), (Ref(fallback),))


def _new_default(template: str, number: int | None) -> Said:
    refs = (Ref(f"{template}:{number}"),) if number else ()
    yield f"{template}:{DEFAULT}", Set(TARGET, str(number) if number else None, refs)


@_unwrapped
def create_template(event: _Event) -> Said:
    described = paths.first(event.reply, "LaunchTemplate")
    template, name = event.template(described)
    contents = shapes.contents(paths.first(event.request, "LaunchTemplateData"), event.near)
    if template:
        yield template, Exists(created=True)
        yield template, Set(shapes.NAME, name, (Ref(name),) if name else ())
        yield from _new_version(template, 1, contents)
        yield from _new_default(template, 1)
        yield from _name_taken(name, template, (LATEST, DEFAULT, 1)) if name else ()
        if tags := paths.tags(described, "Tags|TagSet"):
            yield template, Tagged(tags)


@_unwrapped
def create_version(event: _Event) -> Said:
    described = paths.table(event.reply, "LaunchTemplateVersion")
    template, name = event.template(described)
    # Only the reply has what was inherited from a source version.
    data = paths.table(described, "LaunchTemplateData") or paths.table(event.request, "LaunchTemplateData")
    contents, number = shapes.contents(data, event.near), paths.number(described, "VersionNumber")
    if template and number:
        yield from _new_version(template, number, contents)
        if name:
            yield f"{name}:{number}", UpdateStarted(TARGET, template, (Ref(f"{template}:{number}"),))
    elif template:
        yield f"{template}:{LATEST}", Set(TARGET, refs=contents)
    yield from _name_shown(name, template)


@_unwrapped
def modify_template(event: _Event) -> Said:
    described = paths.first(event.reply, "LaunchTemplate")
    template, name = event.template(described)
    asked = paths.first(event.request, "SetDefaultVersion|DefaultVersion")
    number = paths.number(described, "DefaultVersionNumber") or paths.number(asked)
    if template and (number or asked is not None):
        yield from _new_default(template, number)
    yield from _name_shown(name, template)


@_unwrapped
def delete_template(event: _Event) -> Said:
    template, name = event.template(paths.first(event.reply, "LaunchTemplate"))
    # The gate sees a request before its reply, and so may have nothing but the name.
    if gone := template or name:
        yield gone, Gone()
    yield from _name_shown(name, template)


@_unwrapped
def delete_versions(event: _Event) -> Said:
    deleted = paths.every(event.reply, _DELETED)
    template, name = event.template(next(iter(deleted), None))
    numbers = sorted(_version_numbers(deleted) or _taken_on_trust(event))
    for number in numbers:
        if gone := template or name:
            yield f"{gone}:{number}", Gone()
        if template:
            earlier = (Ref(shapes.fallback(template, number - 1)),) if number > 1 else ()
            yield shapes.fallback(template, number), Set(TARGET, "deleted", earlier)
    yield from _name_shown(name, template, numbers)


def _version_numbers(outcomes: Iterable[object]) -> set[int]:
    return {number for each in outcomes if (number := paths.number(each, "VersionNumber"))}


def _taken_on_trust(event: _Event) -> set[int]:
    """For a reply that was not logged. One that was, and lists no success, means that none went."""
    if any("deletedlaunchtemplateversion" in field.lower() for field in event.reply):
        return set()
    asked = paths.every(event.request, "Versions[]|LaunchTemplateVersion[]")
    return {number for each in asked if (number := paths.number(each, "content") or paths.number(each))}


def of_image(says: Gone | Exists) -> Handler:
    return _unwrapped(lambda event: ((image, says) for image in IMAGE.all_in(event.request, event.near)))
