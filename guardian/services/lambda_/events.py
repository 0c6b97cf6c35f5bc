"""Lambda's events, as facts."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from guardian.model.calls import Call
from guardian.model.facts import (
    RELEASE,
    RESERVE,
    ROUTE,
    Binding,
    Cleared,
    Exists,
    Gone,
    Implied,
    Ref,
    Set,
    Tagged,
    UpdateRejected,
    UpdateStarted,
    VersionRequested,
)
from guardian.model.mentions import HIDDEN_ENVIRONMENT
from guardian.services import paths
from guardian.services.declare import Says
from guardian.services.declare.slots import refs, slot_of
from guardian.services.lambda_ import permissions
from guardian.services.lambda_.shapes import (
    CONFIG,
    DEAD_LETTERS,
    DESTINATION,
    IMAGE,
    KEY,
    LATEST,
    LATEST_PUBLISHED,
    ON_DEAD_LETTERS,
    ON_IMAGE,
    ON_KEY,
    PUBLISHED,
    code_of,
    destination,
    function_named,
    reserve,
    route,
)
from guardian.services.service import Said

UNPUBLISHED = "Provisioned Concurrency Configs cannot be applied to unpublished function versions"


def _qualifier(call: Call) -> str | None:
    """From its own parameter, or from the end of the function's name."""
    carried = function_named(paths.text(call.request, "functionName"), call.home())[1]
    return paths.name(call.request, "qualifier") or carried


def _role(call: Call) -> tuple[str | None, tuple[Ref, ...]]:
    role = paths.arn(call.response, "role") or paths.arn(call.request, "role")
    return role, (Ref(role, _has_variables(call)),) if role else ()


def _has_variables(call: Call) -> Binding | None:
    """Variables are encrypted for the role's identity. CloudTrail writes `{}` with or without any."""
    logged = [
        each["environment"] for each in (call.response, call.request) if each.get("environment") is not None
    ]
    shown = (each for each in logged if isinstance(each, dict) and each)
    return next((any(each.values()) for each in shown), "maybe" if logged else None)


def _image(call: Call, function: str) -> Set | None:
    uri = paths.text(call.request, "ImageUri|Code.ImageUri")
    return Set(IMAGE, uri, refs([ON_IMAGE], call.request, function)) if uri else None


def _key(function: str, elements: dict[str, Any]) -> tuple[Ref, ...] | None:
    """None if they do not mention a key. An empty text takes the key away."""
    return refs([ON_KEY], elements, function) if paths.mentions(elements, "KMSKeyArn") else None


def _kept_key(call: Call, function: str) -> tuple[Ref, ...] | None:
    """Lambda does not keep the key of a function with no variables, and its reply then leaves the key out."""
    told = _key(function, call.response)
    if told is None and "functionArn" not in call.response:
        return _key(function, call.request)
    return told or ()


def _needs(call: Call, function: str) -> Said:
    if image := _image(call, function):
        yield function, image
        yield code_of(function), replace(image, refs=tuple(Ref(ref.arn, binds=True) for ref in image.refs))
    elif "imageUri" in call.request:
        # It has moved to an image whose name is hidden.
        yield function, Set(IMAGE, hidden=True)
        yield code_of(function), Cleared(IMAGE)
    if call.request.get("environment") is not None:
        yield function, HIDDEN_ENVIRONMENT
    if paths.mentions(call.request, "DeadLetterConfig"):
        says = slot_of(DEAD_LETTERS, [ON_DEAD_LETTERS], call.request, function)
        yield function, says if says.refs or says.hidden else Cleared(DEAD_LETTERS)
    asked = _key(function, call.request)
    if (key := _kept_key(call, function)) is not None and (
        asked is not None or _has_variables(call) is False
    ):
        yield function, Set(KEY, key[0].arn, key) if key else Cleared(KEY)
    elif key := _key(function, call.response):
        yield function, Implied(KEY, key[0].arn, key)


def _copied_needs(call: Call, function: str) -> Iterator[Set]:
    if image := _image(call, function):
        yield image
    elif call.response.get("packageType") != "Zip" and "runtime" not in call.request | call.response:
        yield Set(IMAGE, refs=(Ref(code_of(function)),))
    if key := _kept_key(call, function):
        yield Set(KEY, key[0].arn, key)
    if _has_variables(call):
        yield HIDDEN_ENVIRONMENT


def _published(call: Call, function: str) -> Said:
    """`publish: true` makes a version with no event of its own, so the reply is what tells."""
    version = paths.name(call.response, "version")
    if call.request.get("publishTo") == "LATEST_PUBLISHED":
        version = LATEST_PUBLISHED
    if version and version != LATEST:
        yield f"{function}:{version}", Exists()
        yield f"{function}:{version}", Set(CONFIG, *_role(call))
        yield from ((f"{function}:{version}", need) for need in _copied_needs(call, function))
        if version == LATEST_PUBLISHED:
            yield function, Set(PUBLISHED, version, (Ref(f"{function}:{version}"),), f"{function}:{version}")
        else:
            yield function, Set(RELEASE + version, version, part=f"{function}:{version}")


def create_function(call: Call, function: str) -> Says:
    yield from (Exists(created=True), Set(CONFIG, *_role(call)))
    yield from _needs(call, function)
    yield from _published(call, function)
    if tags := paths.tags(call.request, "tags"):
        yield Tagged(tags)


def update_function(call: Call, function: str) -> Says:
    if call.request.get("dryRun") is not True:
        role, held = _role(call)
        yield UpdateStarted(CONFIG, role, held or None, rebinds="role" in call.request)
        yield from _needs(call, function)
        yield from _published(call, function)


def rejected_update(call: Call, _function: str) -> Says:
    if role := paths.arn(call.request, "role"):
        yield UpdateRejected(role)


def publish_version(call: Call, function: str) -> Says:
    role, held = _role(call)
    if role:
        yield Implied(CONFIG, role, held)
    yield from _needs(call, function)
    yield from _published(call, function)


def delete_function(call: Call, function: str) -> Says:
    version = _qualifier(call)
    # If the qualifier is hidden, some version went. It must not be taken for the whole function.
    if version is None and "qualifier" not in call.request:
        yield Gone()
    elif version and version != LATEST:
        yield f"{function}:{version}", Gone()
        yield Cleared(PUBLISHED if version == LATEST_PUBLISHED else RELEASE + version)
        yield from (Cleared(family + version, incidental=True) for family in (RESERVE, DESTINATION))


def point_alias(call: Call, function: str) -> Says:
    for says in route(function, [call.response, call.request]):
        if says.value or (
            "functionVersion" not in call.request and isinstance(call.request.get("routingConfig"), dict)
        ):
            yield replace(says, keeps_value=says.value is None)
            yield from [(str(says.part), Exists())] if call.name == "CreateAlias" else []
            # Provisioned concurrency follows its alias, and warming the new version can fail minutes later.
            alias = says.slot.removeprefix(ROUTE)
            yield UpdateStarted(RESERVE + alias, part=says.part, rebinds=False, only_if_set=True)


def delete_alias(call: Call, function: str) -> Says:
    if alias := paths.name(call.request, "name"):
        yield f"{function}:{alias}", Gone()
        yield Cleared(ROUTE + alias)
        yield from (Cleared(family + alias, incidental=True) for family in (RESERVE, DESTINATION))
        yield Cleared(permissions.policy_slot(alias), incidental=True)


def set_destination(call: Call, function: str) -> Says:
    if call.name.startswith("Put") or paths.mentions(call.request, "DestinationConfig.OnFailure"):
        yield destination(function, _qualifier(call), call.request)


def delete_destination(call: Call, _function: str) -> Says:
    yield Cleared(DESTINATION + (_qualifier(call) or LATEST))


def add_permission(call: Call, function: str) -> Says:
    yield from filter(None, [permissions.as_set(function, _qualifier(call), call.request)])


def remove_permission(call: Call, _function: str) -> Says:
    if statement := paths.name(call.request, "statementId"):
        yield Cleared(f"{permissions.policy_slot(_qualifier(call))}/{statement}")


def replace_policy(call: Call) -> Said:
    """The caller has said what the whole policy is to be, so nothing that it leaves out is lost."""
    function, qualifier = function_named(paths.arn(call.request, "resourceArn"), call.home())
    if function:
        yield function, Cleared(permissions.policy_slot(qualifier))


def put_concurrency(call: Call, function: str) -> Says:
    if qualifier := _qualifier(call):
        yield VersionRequested(about=RESERVE, version=qualifier, outcome="accepted")
        for says in reserve(function, qualifier, call.request):
            yield UpdateStarted(says.slot, says.value, says.refs, says.part)


def rejected_concurrency(call: Call, _function: str) -> Says:
    # The message also gives away an alias that points at $LATEST.
    if _qualifier(call) == LATEST or UNPUBLISHED in (call.message or ""):
        yield VersionRequested(about=RESERVE, version=LATEST, outcome="invalid")


def delete_concurrency(call: Call, _function: str) -> Says:
    if (qualifier := _qualifier(call)) and qualifier != LATEST:
        yield Cleared(RESERVE + qualifier)


def misfit(request: VersionRequested, _: Mapping[str, str]) -> str | None:
    return (
        f"put provisioned concurrency on {LATEST}, which cannot have any"
        if request.version == LATEST
        else None
    )
