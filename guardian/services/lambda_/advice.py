"""What a harm means for a function, and what to do."""

from collections.abc import Callable, Iterator, Sequence

from guardian.model.advice import Advice, Harm, Sufferer, Variant
from guardian.model.arns import Arn
from guardian.model.commands import Option, command
from guardian.model.facts import RESERVE, ROUTE
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import last_segment
from guardian.services.ecr import advice as ecr
from guardian.services.lambda_.shapes import CONFIG, LATEST_PUBLISHED, function_of, split
from guardian.services.remedies import RESTORE, give_back_policy, put_settings_back, revive_key

_NEW_VERSION = "NEW_VERSION"
_COLD = "Requests still succeed, but with cold starts."


def for_function(harm: Harm) -> Advice | None:
    match harm.rule, harm.kind:
        case Rule.DELETED_IN_USE, "role":
            return _for_deleted_role(harm)
        case Rule.DELETED_IN_USE, "key":
            return revive_key(
                harm, "Lambda cannot decrypt its environment or image: new invocations will fail."
            )
        case Rule.DELETED_IN_USE, kind if kind in ecr.KINDS:
            return ecr.replace_image(
                harm,
                "It runs from Lambda's cache for now, and fails once Lambda next has to fetch the image.",
                "deploy that",
                *_changes(harm.sufferers, "update-function-code", "image_uri", lambda _: ("IMAGE_URI",)),
            )
        case Rule.STRIPPED_IN_USE, _ if harm.variant is Variant.REATTACHED:
            impact = "It still runs, but the calls that this policy allowed are denied."
            return give_back_policy(harm, impact, Severity.WARNING)
        case Rule.STRIPPED_IN_USE, _:
            return give_back_policy(
                harm, "It still starts, but it writes no logs, and its calls to AWS are denied."
            )
        case Rule.REPLACED_IN_USE, "role":
            return _for_replaced_role(harm)
        case Rule.SETTING_LOST, _:
            return put_settings_back(harm, "The function works, but what should trigger it no longer does.")
        case Rule.UPDATE_FAILED, _:
            return _for_update(harm)
        case Rule.VERSION_MISMATCH, _:
            return Advice(
                impact=f"The request had no effect. {_COLD}",
                in_code="publish a version, put the concurrency on that version or on an alias",
                by_hand="publish a version and put the concurrency there",
                commands=(
                    _lambda("publish-version", harm.resource),
                    _reserve(harm.resource, _NEW_VERSION, None),
                ),
            )
        case Rule.LEFT_BEHIND, _:
            return _for_left_behind(harm)
    return None


def _for_replaced_role(harm: Harm) -> Advice:
    is_proved = any(sufferer.binds is True for sufferer in harm.sufferers)
    return Advice(
        severity=Severity.CRITICAL if is_proved else Severity.WARNING,
        impact="Its environment is encrypted for the old role: new invocations fail, with no logs."
        if is_proved
        else "New invocations fail, with no logs, if it has environment variables: they are encrypted for "
        "the old role. CloudTrail does not show whether it has any.",
        in_code="have the function replaced whenever its role is",
        by_hand=f"move {_named(harm)} to any other role and back",
        commands=tuple(rebinding(harm.sufferers, harm.resource)),
    )


def rebinding(sufferers: Sequence[Sufferer], role: str) -> Iterator[str]:
    """The commands that encrypt their environments for a role that is back under its name."""
    return _moves(sufferers, lambda _: ("OTHER_ROLE_ARN", role))


def _for_deleted_role(harm: Harm) -> Advice:
    wanted = next((sufferer.wanted for sufferer in harm.sufferers if sufferer.wanted), None)
    failed_move = f"The move to {last_segment(wanted)} failed. " if wanted else ""
    moves = _moves(harm.sufferers, lambda sufferer: (sufferer.wanted or "ROLE_ARN",))
    way_back = f" (`{RESTORE}` puts the old one back)" if harm.is_defined and not wanted else ""
    return Advice(
        severity=Severity.CRITICAL,
        impact=f"{failed_move}New invocations will fail.",
        by_hand=f"move {_named(harm)} to a role that exists{way_back}",
        commands=tuple(moves),
    )


def _named(harm: Harm) -> str:
    names = {Arn.parse(sufferer.arn).resource.split(":")[1] for sufferer in harm.sufferers}
    return f"function {names.pop()}" if len(names) == 1 else "each function"


def _moves(sufferers: Sequence[Sufferer], roles: Callable[[Sufferer], tuple[str, ...]]) -> Iterator[str]:
    return _changes(sufferers, "update-function-configuration", "role", roles)


def _changes(
    sufferers: Sequence[Sufferer], operation: str, option: str, values: Callable[[Sufferer], tuple[str, ...]]
) -> Iterator[str]:
    """A published version never changes, so what points at one needs a new version."""
    by_function: dict[str, list[Sufferer]] = {}
    for sufferer in sufferers:
        by_function.setdefault(function_of(sufferer.arn), []).append(sufferer)
    for function, parts in by_function.items():
        pointers = [pointer for part in parts for pointer in part.through]
        has_versions = any(part.arn != function for part in parts)
        moves = values(parts[0]) if any(part.arn == function for part in parts) else ()
        for position, value in enumerate(moves, start=1):
            yield _lambda(operation, function, **{option: value})
            if has_versions or position < len(moves):
                yield _lambda("wait function-updated-v2", function)
        if any(part.arn not in (function, f"{function}:{LATEST_PUBLISHED}") for part in parts):
            yield _lambda("publish-version", function)
        yield from (line for pointer in pointers for line in _repoint(function, pointer))


def _repoint(function: str, pointer: str) -> Iterator[str]:
    name = last_segment(pointer)
    if ":event-source-mapping:" in pointer:
        target = f"{split(function)[0]}:{_NEW_VERSION}"
        yield command("lambda", "update-event-source-mapping", pointer, uuid=name, function_name=target)
    elif name == LATEST_PUBLISHED:
        yield _lambda("publish-version", function, publish_to="LATEST_PUBLISHED")
    elif name.isdecimal():
        yield _reserve(function, _NEW_VERSION, None)
        yield _lambda("delete-provisioned-concurrency-config", function, qualifier=name)
    elif pointer.startswith(f"{function}:"):
        yield _lambda("update-alias", function, name=name, function_version=_NEW_VERSION)


def _for_update(harm: Harm) -> Advice:
    is_stuck = harm.variant is Variant.STUCK
    if harm.slot == CONFIG:
        return Advice(
            severity=Severity.CRITICAL if harm.variant is Variant.DOWN else Severity.WARNING,
            impact="The function cannot be invoked."
            if harm.variant is Variant.DOWN
            else "The function runs its previous code and configuration.",
            in_code=None if is_stuck else "mend the cause",
            by_hand="read its LastUpdateStatusReason",
            commands=(_lambda("get-function-configuration", harm.resource),),
        )
    qualifier = last_segment(harm.resource)
    return Advice(
        impact="The new version is not warm. An alias may still send its traffic to the previous one.",
        in_code=None if is_stuck else "mend what fails as the function starts",
        by_hand="read the reason, and ask again",
        commands=(
            _lambda("get-provisioned-concurrency-config", harm.resource, qualifier=qualifier),
            _reserve(harm.resource, qualifier, harm.known.get(RESERVE + qualifier)),
        ),
    )


def _for_left_behind(harm: Harm) -> Advice:
    own, newest = last_segment(harm.resource), harm.wanted or _NEW_VERSION
    if harm.variant is Variant.UNPUBLISHED:
        return Advice(
            impact=f"Its callers get version {harm.actual}, without the latest change.",
            in_code="publish on every change (in SAM, AutoPublishAliasAllProperties)",
            by_hand="publish a version, and move the alias",
            commands=(
                _lambda("publish-version", harm.resource),
                *_repoint(function_of(harm.resource), harm.resource),
            ),
        )
    if harm.variant in (Variant.MISSED, Variant.MOVED_BACK):
        return Advice(
            impact=f"Its callers get version {harm.known.get(ROUTE + own, harm.actual)}, not {newest}.",
            by_hand="move the alias",
            commands=(_lambda("update-alias", harm.resource, name=own, function_version=newest),),
        )
    put = _reserve(harm.resource, newest, harm.actual)
    if harm.variant is Variant.DROPPED:
        return Advice(impact=_COLD, by_hand="put the concurrency back", commands=(put,))
    delete = _lambda("delete-provisioned-concurrency-config", harm.resource, qualifier=own)
    if RESERVE + newest in harm.known:
        return Advice(
            impact=f"Version {own} is kept warm, and billed.", by_hand="remove it", commands=(delete,)
        )
    return Advice(
        impact=f"Version {own} is kept warm, and billed, while {newest} starts cold.",
        by_hand="move the concurrency",
        commands=(put, delete),
    )


def _reserve(function: str, qualifier: str, amount: str | None) -> str:
    options = {"qualifier": qualifier, "provisioned_concurrent_executions": amount or "AMOUNT"}
    return _lambda("put-provisioned-concurrency-config", function, **options)


def _lambda(operation: str, function: str, /, **options: Option) -> str:
    return command("lambda", operation, function, function_name=split(function)[0], **options)
