"""A template's transforms. SAM's is run here, by SAM's own translator. Any other needs a change set."""

import logging
from collections.abc import Mapping
from typing import Any

from guardian.check.change import NotChecked
from guardian.check.cloudformation.limits import Budget

_SAM = "AWS::Serverless-2016-10-31"
_LANGUAGE_EXTENSIONS = "AWS::LanguageExtensions"


class Unexpanded(Exception):
    """Completes "The template ...": what keeps its resources from being known."""

    def not_checked(self, stack: str | None, *, is_deployed: bool = True) -> NotChecked:
        """A stack that does not exist yet can lose nothing, whatever its template turns into."""
        reason = f"The template {self}. Use a change set, which `run` and `check --change-set` can judge."
        return NotChecked(address=stack, why="no-verdict" if is_deployed else "unresolved", reason=reason)


def expanded(
    document: dict[str, Any], parameters: Mapping[str, Any], region: str, budget: Budget
) -> dict[str, Any]:
    given = document.get("Transform") or []
    transforms = given if isinstance(given, list) else [given]
    if any(each not in (_SAM, _LANGUAGE_EXTENSIONS) for each in transforms) or "Fn::Transform" in document:
        raise Unexpanded("has a transform that only CloudFormation can run")
    for name, resource in document["Resources"].items():
        is_generated = isinstance(resource, dict) and (
            "Fn::Transform" in resource or _type(resource).endswith("::MODULE")
        )
        if name.startswith("Fn::") or is_generated:
            raise Unexpanded("makes resources by a loop, a macro or a module")
    if _SAM not in transforms:
        return document
    budget.counted(document.get("Globals"), times=len(document["Resources"]))  # Each function gets a copy.
    return _translated(document, parameters, region)


def _translated(document: dict[str, Any], parameters: Mapping[str, Any], region: str) -> dict[str, Any]:
    try:
        from boto3 import Session
        from samtranslator.model.exceptions import InvalidDocumentException
        from samtranslator.parser.parser import Parser
        from samtranslator.translator.translator import Translator
    except ImportError:
        raise Unexpanded("uses SAM, which needs Guardian's `sam` extra") from None
    logging.getLogger("samtranslator").setLevel(logging.ERROR)  # It warns of its own unpublished metrics.
    try:
        # The session only tells it the region. It has AWS's managed policies built in.
        translator = Translator({}, Parser(), boto_session=Session(region_name=region))
        # An unknown value stays a Ref. Left out, it would be given its default.
        values = {name: {"Ref": name} if each is None else each for name, each in parameters.items()}
        return dict(translator.translate(document, values))
    except (InvalidDocumentException, AttributeError, LookupError, TypeError, ValueError):
        raise Unexpanded("is refused by SAM's translator, and `sam validate` says why") from None


def _type(resource: dict[str, Any]) -> str:
    return str(resource.get("Type"))
