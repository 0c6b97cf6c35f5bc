"""Older providers publish a version, but plan the old one for the aliases and concurrency that follow it."""

from collections.abc import Iterator

from guardian.model.facts import FOLLOWS, RELEASE, RESERVE, Set, VersionRequested
from guardian.model.placeholders import NEXT_VERSION
from guardian.services.declare.quirks import Plan, Planned, Quirk
from guardian.services.lambda_.shapes import LATEST

_PUBLISHED_ON = (
    *("dead_letter_config", "description", "environment", "file_system_config", "filename", "handler"),
    *("image_uri", "kms_key_arn", "layers", "memory_size", "role", "runtime", "s3_bucket", "s3_key"),
    *("s3_object_version", "source_code_hash", "timeout", "tracing_config", "vpc_config"),
)


def of_alias(alias: Planned, plan: Plan) -> Iterator[Quirk]:
    if (advice := _if_stale(alias, "function_version", plan)) and alias.after["function_version"] != LATEST:
        yield from _published(alias.arn, alias.after["function_version"], advice)
        yield Quirk(Set(f"{FOLLOWS}{alias.after.get('name')}"), advice)


def of_concurrency(config: Planned, plan: Plan) -> Iterator[Quirk]:
    version, advice = config.after.get("qualifier"), _if_stale(config, "qualifier", plan)
    if advice and version != LATEST:
        yield from _published(config.arn, version, advice)
    if config.action == "keep" or not isinstance(version, str) or version.isdigit():
        return
    aliases = (each for each in plan.attachments(config.arn) if each.after.get("name") == version)
    alias = next((each for each in aliases if each.after.get("function_version") == LATEST), None)
    if alias or version == LATEST:
        advice = _if_stale(alias, "function_version", plan) if alias else advice
        otherwise = f"Set publish = true on the function, and give {config.address} that version"
        yield Quirk(VersionRequested(about=RESERVE, version=LATEST, outcome="invalid"), advice or otherwise)


def _published(function: str, old: object, advice: str) -> Iterator[Quirk]:
    for version in (str(old), NEXT_VERSION):
        yield Quirk(Set(RELEASE + version, version, part=f"{function}:{version}"), advice)


def _if_stale(follower: Planned, attribute: str, plan: Plan) -> str | None:
    """The advice, if it is left on the old version. Only the code tells a follower from a pin."""
    written = follower.expressions.get(attribute)
    function = plan.resource(follower.arn)
    if not (written and function and function.block in written.blocks):
        return None
    is_publishing = function.action == "update" and function.after.get("publish") is True
    planned = function.after.get("version", "")
    is_old = not function.may_change("version") and follower.after.get(attribute) == planned
    if not (is_publishing and is_old and any(map(function.may_change, _PUBLISHED_ON))):
        return None
    return (
        "This provider publishes a version but plans the old one. Upgrade it (5.63 plans the new one), "
        f"or apply {function.address} by itself first, with -target"
    )
