"""How Terraform and CloudFormation spell a function, and what is attached to it."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.facts import Exists, Ref, Set
from guardian.model.kinds import last_segment
from guardian.services import paths
from guardian.services.declare import Attachment, Type
from guardian.services.declare.slots import filled
from guardian.services.lambda_ import permissions, quirks
from guardian.services.lambda_.shapes import (
    CONFIG,
    KEY,
    LATEST,
    RUNS_WITH,
    destination,
    function_named,
    reserve,
    route,
)


def _runs_with(function: str, values: dict[str, Any]) -> Iterator[Set]:
    """Variables are encrypted for the role's identity. Without any, Lambda does not keep the key."""
    has_variables = bool(paths.first(values, "Environment.Variables"))
    for says in filled(RUNS_WITH, values, function):
        if says.slot == CONFIG:
            yield replace(says, refs=tuple(Ref(ref.arn, has_variables) for ref in says.refs))
        elif says.slot == KEY and says.refs and not has_variables:
            yield Set(KEY)
        elif says.refs:
            yield says


def _published(function: str, values: dict[str, Any]) -> Iterator[tuple[str, Set]]:
    """Terraform's `version` is the newest. With `publish`, it has the function's present settings."""
    version = paths.name(values, "version")
    if values.get("publish") is True and version and version != LATEST:
        yield from ((f"{function}:{version}", says) for says in _runs_with(function, values))


def _qualifier(function: str, values: dict[str, Any]) -> str | None:
    carried = function_named(paths.text(values, "FunctionName"), Arn.parse(function))[1]
    return paths.name(values, "Qualifier") or carried


def _alias(function: str, values: dict[str, Any]) -> Iterator[Set]:
    yield from route(function, values)
    if config := paths.first(values, "ProvisionedConcurrencyConfig"):
        yield from reserve(function, paths.text(values, "Name"), config)


def _concurrency(function: str, values: dict[str, Any]) -> list[Set]:
    return reserve(function, _qualifier(function, values), values)


def _version(function: str, values: dict[str, Any]) -> list[Set]:
    config = paths.first(values, "ProvisionedConcurrencyConfig")
    return reserve(function, last_segment(values["id"]), config) if config else []


def _alias_itself(function: str, values: dict[str, Any]) -> list[tuple[str, Exists]]:
    return [(str(says.part), Exists()) for says in route(function, values)]


def _destination(function: str, values: dict[str, Any]) -> list[Set]:
    return [destination(function, _qualifier(function, values), values)]


def _permission(function: str, values: dict[str, Any]) -> Iterator[Set]:
    request = values | {"StatementId": paths.text(values, "StatementId|Id")}
    yield from filter(None, [permissions.as_set(function, _qualifier(function, values), request)])


OF_A_FUNCTION = (
    Type("aws_lambda_function", slots=_runs_with, versions=_published),
    Attachment(
        "aws_lambda_alias", "FunctionName", slots=_alias, versions=_alias_itself, quirks=quirks.of_alias
    ),
    Attachment(
        "aws_lambda_provisioned_concurrency_config",
        "FunctionName",
        quirks=quirks.of_concurrency,
        slots=_concurrency,
    ),
    Attachment("aws_lambda_function_event_invoke_config", "FunctionName", slots=_destination),
    Attachment("AWS::Lambda::EventInvokeConfig", "FunctionName", slots=_destination),
    Attachment("aws_lambda_function_url", "FunctionName"),
    Attachment("aws_lambda_permission AWS::Lambda::Permission", "FunctionName", slots=_permission),
    Type("AWS::Lambda::Function", slots=_runs_with),
    Attachment("AWS::Lambda::Alias", "FunctionName", slots=_alias, versions=_alias_itself),
    Attachment(
        "AWS::Lambda::Version",
        "FunctionName",
        slots=_version,
        versions=lambda _, values: [(values["id"], Exists())],
    ),
)
