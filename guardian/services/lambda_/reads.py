"""Live reads of Lambda. Replies hold environment values, and no statement may repeat one."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.facts import RELEASE, RESERVE, ROUTE, Exists, Ref, Seen, State, Statement, Tagged
from guardian.model.kinds import Environment, Hints, Reading, last_segment
from guardian.model.mentions import SEALED, UNLISTED
from guardian.model.reading import Aws, items, pages
from guardian.services import paths
from guardian.services.declare.slots import as_seen, filled, refs
from guardian.services.ecr.reads import was_pushed_for
from guardian.services.ecr.shapes import image_arn
from guardian.services.lambda_ import permissions
from guardian.services.lambda_.shapes import (
    CONFIG,
    DESTINATION,
    IMAGE,
    KEY,
    LATEST,
    LATEST_PUBLISHED,
    NEEDS,
    ON_DEAD_LETTERS,
    ON_KEY,
    PUBLISHED,
    destination,
    function_named,
    function_of,
    reserve,
    route,
    split,
)
from guardian.services.reads import GONE, PartRead, moment, reading, reason, unless_missing

MOST_VERSIONS = 2000
"""A page lists 50. The Serverless Framework publishes one on every deploy, and deletes none."""
_BEREFT = (
    "ImageDeleted",
    "DisabledKMSKey",
    "InvalidStateKMSKey",
    "KMSKeyNotFound",
    "InsufficientRolePermissions",
)
_STATES: dict[str | None, State] = {
    "InProgress": "running",
    "IN_PROGRESS": "running",
    "Failed": "failed",
    "FAILED": "failed",
}


def survey(aws: Aws, region: str, *, with_versions: bool = True) -> Iterator[tuple[str, set[str]]]:
    """The role, key and dead-letter queue or topic of each function."""
    used: dict[str, set[str]] = {}
    # Either way it asks for the pages that a search of environments has asked for.
    every = items(aws, "lambda", region, "ListFunctions", "Functions", FunctionVersion="ALL")
    latest = {} if with_versions else _entries(aws, region)[0]
    for listed in every if with_versions else (it for arn, it in latest.items() if arn == function_of(arn)):
        others = (*paths.texts(listed, "KMSKeyArn"), *paths.texts(listed, "DeadLetterConfig.TargetArn"))
        function = function_of(listed["FunctionArn"])
        used[function] = {*used.get(function, ()), listed["Role"], *others}
        yield function, used[function]


def environments(aws: Aws, region: str) -> Iterator[tuple[str, Environment]]:
    """A version keeps the variables that it was published with, and an alias may still serve it."""
    entries, is_whole = _entries(aws, region)
    yield from ((arn, _environment(listed)) for arn, listed in entries.items())
    if not is_whole:
        yield "", UNLISTED


def _entries(aws: Aws, region: str) -> tuple[dict[str, dict[str, Any]], bool]:
    """Every function and some versions, by ARN, and whether those are all the versions."""
    listing = partial(items, aws, "lambda", region, "ListFunctions", "Functions")
    found, versions = {}, 0
    for listed in listing(FunctionVersion="ALL"):
        arn = listed["FunctionArn"].removesuffix(f":{LATEST}")
        found[arn] = listed
        versions += arn != function_of(arn)
        if versions > MOST_VERSIONS:
            return found | {function_of(each["FunctionArn"]): each for each in listing()}, False
    return found, True


def aliases_of(aws: Aws, version: str) -> list[str]:
    function = function_of(version)
    routes = (
        says for each in _list(aws, function, "ListAliases", "Aliases") for says in route(function, each)
    )
    return [str(says.part) for says in routes if any(ref.arn == version for ref in says.refs)]


def _environment(configuration: dict[str, Any]) -> Environment:
    if paths.text(configuration, "Environment.Error.ErrorCode"):
        return SEALED
    return Environment(paths.tags(configuration, "Environment.Variables").values())


def failure_destinations(aws: Aws, function: str) -> list[str]:
    found = unless_missing(lambda: tuple(_destinations(aws, function)), "ResourceNotFoundException")
    return Reading(found or ()).targets


def get_function(aws: Aws, arn: str) -> dict[str, Any] | None:
    # GetFunction has a quota of its own, several times that of all other calls together.
    name, qualifier = split(arn)
    which = {"FunctionName": name, **({"Qualifier": qualifier} if qualifier else {})}
    return unless_missing(
        lambda: aws.call("lambda", Arn.parse(arn).region, "GetFunction", **which), "ResourceNotFoundException"
    )


def _list(aws: Aws, function: str, operation: str, field: str) -> list[dict[str, Any]]:
    listed = pages(aws, "lambda", Arn.parse(function).region, operation, FunctionName=split(function)[0])
    return [item for page in listed for item in page.get(field, [])]


def _role(configuration: dict[str, Any]) -> tuple[str | None, tuple[Ref, ...]]:
    environment = paths.table(configuration, "Environment")
    has_variables = bool(environment.get("Variables") or environment.get("Error"))
    role = paths.arn(configuration, "Role")
    return role, (Ref(role, has_variables),) if role else ()


def _image(aws: Aws, uri: str, reply: dict[str, Any], hints: Hints) -> tuple[Ref, ...]:
    """The digest that it pinned, unless that was never seen and all else says that nothing is lost.

    That is: the tag was pushed for its last deploy, and Lambda, which checks for itself, has not failed it.
    """
    pinned, named = image_arn(uri, paths.text(reply, "Code.ResolvedImageUri")), image_arn(uri)
    if not (pinned and named):
        return ()
    configuration = reply["Configuration"]
    is_doubtful = pinned != named and pinned in hints.never_found and configuration.get("State") == "Active"
    deployed = moment(configuration.get("LastModified"))
    return (Ref(named if is_doubtful and deployed and was_pushed_for(aws, named, deployed) else pinned),)


def _needs(aws: Aws, arn: str, reply: dict[str, Any], hints: Hints) -> Iterator[Statement]:
    since = moment(reply["Configuration"].get("LastModified"))
    if uri := paths.text(reply, "Code.ImageUri"):
        yield Seen(IMAGE, uri, _image(aws, uri, reply, hints), since=since)
    if key := refs([ON_KEY], reply["Configuration"], arn):
        yield Seen(KEY, key[0].arn, key, since=since)


def function(aws: Aws, arn: str, hints: Hints) -> Reading:
    reply = get_function(aws, arn)
    if reply is None:
        return GONE
    configuration = reply["Configuration"]
    if configuration.get("State") == "Deleting":  # A durable function drains its executions first.
        return GONE
    # A function that has failed for want of its image, key or role did come up once, and still needs them.
    is_down = configuration.get("State") == "Failed" and configuration.get("StateReasonCode") not in _BEREFT
    state = Seen(
        CONFIG,
        *_role(configuration),
        state="down" if is_down else _STATES.get(configuration.get("LastUpdateStatus"), "settled"),
        reason=reason(configuration.get("StateReason" if is_down else "LastUpdateStatusReason")),
        since=moment(configuration.get("LastModified")),
        rebinds=True,
    )
    aliases = cache(partial(_list, aws, arn, "ListAliases", "Aliases"))
    parts: dict[str, PartRead] = {
        NEEDS: lambda: (*_needs(aws, arn, reply, hints), *_own_needs(aws, arn, configuration)),
        ROUTE: lambda: _routes(aws, arn, aliases(), with_newest=hints.newest_release),
        DESTINATION: lambda: _destinations(aws, arn),
        RESERVE: lambda: _concurrency(aws, arn),
        permissions.PERMISSION: lambda: permissions.read(aws, arn, (each["Name"] for each in aliases())),
    }
    shown = reading(Exists(), [state, Tagged(paths.tags(reply, "Tags"))], parts)
    return replace(shown, environment=_environment(configuration))


def _destinations(aws: Aws, function: str) -> Iterator[Statement]:
    for config in _list(aws, function, "ListFunctionEventInvokeConfigs", "FunctionEventInvokeConfigs"):
        yield as_seen(destination(function, split(config["FunctionArn"])[1], config))


def _own_needs(aws: Aws, function: str, configuration: dict[str, Any]) -> Iterator[Statement]:
    """Those that are not followed for its versions."""
    yield from (as_seen(says) for says in filled([ON_DEAD_LETTERS], configuration, function) if says.refs)
    version = f"{function}:{LATEST_PUBLISHED}"
    if configuration.get("CapacityProviderConfig") and get_function(aws, version):
        yield Seen(PUBLISHED, LATEST_PUBLISHED, (Ref(version),), version)


def _routes(
    aws: Aws, function: str, aliases: list[dict[str, Any]], *, with_newest: bool
) -> Iterator[Statement]:
    if aliases and with_newest:
        yield from _newest_release(aws, function)
    yield from (as_seen(says) for alias in aliases for says in route(function, alias))


def _concurrency(aws: Aws, function: str) -> Iterator[Statement]:
    listed = partial(
        _list, aws, function, "ListProvisionedConcurrencyConfigs", "ProvisionedConcurrencyConfigs"
    )
    configs = unless_missing(listed, "ProvisionedConcurrencyConfigNotFoundException") or []
    for config in configs:
        for says in reserve(function, last_segment(config["FunctionArn"]), config):
            state, why = _STATES.get(config.get("Status"), "settled"), reason(config.get("StatusReason"))
            yield replace(as_seen(says), state=state, reason=why, since=moment(config.get("LastModified")))
    # Listing versions is slow, and only concurrency on a version can be stranded by a newer one.
    if any(last_segment(config["FunctionArn"]).isdecimal() for config in configs):
        yield from _newest_release(aws, function)


def _newest_release(aws: Aws, function: str) -> Iterator[Statement]:
    versions = _list(aws, function, "ListVersionsByFunction", "Versions")
    numbered = [each for each in versions if each["Version"].isdecimal()]
    for newest in sorted(numbered, key=lambda each: int(each["Version"]))[-1:]:
        name = newest["Version"]
        yield Seen(RELEASE + name, name, (), f"{function}:{name}", since=moment(newest.get("LastModified")))


def version(aws: Aws, arn: str, hints: Hints) -> Reading:
    reply = get_function(aws, arn)
    if reply is None:
        return GONE
    configuration = reply["Configuration"]
    # An alias answers as the version that it points at today. Its route is what says which.
    if configuration.get("Version") != split(arn)[1]:
        return Reading((Exists(),))
    role = Seen(CONFIG, *_role(configuration), since=moment(configuration.get("LastModified")))
    said = (Exists(), role, *_needs(aws, arn, reply, hints))
    return Reading(said, complete=(NEEDS,), environment=_environment(configuration))


def foresee_publish(aws: Aws, call: Call) -> dict[str, Any]:
    """Enough of PublishVersion's reply for the call to say something about its function."""
    function = function_named(paths.text(call.request, "functionName"), call.home())[0]
    reply = get_function(aws, function) if function else None
    return {"role": reply["Configuration"].get("Role")} if reply else {}
