"""Who may invoke a function or its alias. These permissions are deleted with the function."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from guardian.model.arns import Arn
from guardian.model.commands import ApiCall
from guardian.model.facts import ATTACHMENT, Seen, Set
from guardian.model.needs import Admits
from guardian.model.policies import canonical
from guardian.model.reading import Aws
from guardian.services import paths
from guardian.services.lambda_.shapes import split
from guardian.services.reads import unless_missing

PERMISSION = ATTACHMENT + "permission:"

_BY_CONDITION = {
    "aws:sourcearn": "SourceArn",
    "aws:sourceaccount": "SourceAccount",
    "aws:principalorgid": "PrincipalOrgID",
    "lambda:functionurlauthtype": "FunctionUrlAuthType",
    "lambda:invokedviafunctionurl": "InvokedViaFunctionUrl",
}
_PARAMETERS = ("StatementId", "Action", "Principal", *_BY_CONDITION.values())
_OPERATORS = ("ArnLike", "ArnEquals", "StringEquals", "Bool")
_ACCOUNT_ROOT = re.compile(r"arn:[\w-]+:iam::(\d{12}):root")


def policy_slot(qualifier: str | None) -> str:
    """Stands for a whole policy. Each statement's slot adds `/` and its id."""
    return PERMISSION + (qualifier or "")


def as_set(
    function: str, qualifier: str | None, request: Mapping[str, Any], *, is_exact: bool = True
) -> Set | None:
    """From AddPermission's parameters, in any case. A numbered version never comes back, so it has none."""
    params: dict[str, Any] = {name: value for name in _PARAMETERS if (value := paths.text(request, name))}
    if str(paths.first(request, "InvokedViaFunctionUrl")).lower() == "true":
        params["InvokedViaFunctionUrl"] = True
    if not (paths.name(params, "StatementId") and "Principal" in params) or (qualifier or "").isdecimal():
        return None
    params["Principal"] = _ACCOUNT_ROOT.sub(r"\1", params["Principal"])
    source = paths.text(params, "SourceArn|SourceAccount|PrincipalOrgID")
    what = f"permission for {params['Principal']}" + (f" from {source}" if source else "")
    params |= {"FunctionName": split(function)[0], **({"Qualifier": qualifier} if qualifier else {})}
    # Put back without a condition that it had, such as Alexa's token, it would let more callers in.
    can_restore = is_exact and "Action" in params and not paths.first(request, "EventSourceToken")
    can_restore &= paths.HIDDEN not in request.values()
    return Set(
        f"{policy_slot(qualifier)}/{params['StatementId']}",
        what + (f" on alias {qualifier}" if qualifier else ""),
        document=ApiCall("lambda", "AddPermission", params).as_document() if can_restore else None,
    )


def read(aws: Aws, function: str, aliases: Iterable[str]) -> Iterator[Seen]:
    for qualifier in (None, *aliases):
        statements = _statements(aws, function, qualifier)
        allowing = [each for each in statements if paths.text(each, "Effect") == "Allow"]
        for statement in allowing:
            request, is_exact = _as_request(statement)
            # AddPermission cannot put back a Deny, and the Allow alone would let more callers in.
            if found := as_set(function, qualifier, request, is_exact=is_exact and allowing == statements):
                yield Seen(found.slot, found.value, (), document=found.document)


def _statements(aws: Aws, function: str, qualifier: str | None) -> list[dict[str, Any]]:
    which = {"FunctionName": split(function)[0], **({"Qualifier": qualifier} if qualifier else {})}
    reply = unless_missing(
        lambda: aws.call("lambda", Arn.parse(function).region, "GetPolicy", **which),
        "ResourceNotFoundException",
    )
    return paths.every(json.loads(paths.text(reply, "Policy") or "{}"), "Statement[]")


def _as_request(statement: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The AddPermission request that makes a statement, and whether it says all that the statement does."""
    principal = statement.get("Principal")
    request = {
        "StatementId": statement.get("Sid"),
        "Action": statement.get("Action"),
        "Principal": paths.text(principal) or paths.text(principal, "Service|AWS"),
    }
    is_exact = True
    for operator, conditions in paths.table(statement, "Condition").items():
        for key, value in conditions.items():
            if operator in _OPERATORS and key.lower() in _BY_CONDITION and isinstance(value, str):
                request[_BY_CONDITION[key.lower()]] = value
            else:
                is_exact = False
    return request, is_exact


@lru_cache(maxsize=1024)
def _as_policy(document: str) -> str:
    """The policy that a stored AddPermission makes. With a qualifier, it is not the bare function's."""
    asked = ApiCall.from_document(document).params
    name = ":".join(filter(None, (asked["FunctionName"], asked.get("Qualifier"))))
    statement = {
        "Sid": asked["StatementId"],
        "Effect": "Allow",
        "Principal": asked["Principal"],
        "Action": asked["Action"],
        "Resource": f"arn:*:function:{name}",
        "Condition": {"ArnLike": {key: asked[each] for key, each in _BY_CONDITION.items() if each in asked}},
    }
    return str(canonical({"Statement": statement}))


def _add_again(function: str, document: str) -> str:
    return ApiCall.from_document(document).as_command(function)


ADMITS = Admits("lambda:InvokeFunction", _add_again, PERMISSION, _as_policy)
