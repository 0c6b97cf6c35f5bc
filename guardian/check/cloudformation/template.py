"""A template, from JSON or from YAML with short tags."""

import json
from typing import Any

import msgspec
import yaml
from msgspec import Struct

from guardian.check.cloudformation import yaml_text
from guardian.check.cloudformation.limits import DEEPEST_VALUE, MOST_RESOURCES, Budget
from guardian.model.errors import GuardianError

_STRAY = {"\t": "a tab", "\xa0": "a no-break space", "```": "a Markdown fence"}


class Definition(Struct, frozen=True, rename="pascal"):
    type: str
    properties: dict[str, Any] | None = None
    condition: str | None = None
    deletion_policy: Any = None
    update_replace_policy: Any = "Delete"
    metadata: Any = None


class Template(Struct, frozen=True, rename="pascal"):
    resources: dict[str, Definition] = {}
    parameters: dict[str, dict[str, Any]] | None = None
    conditions: dict[str, Any] | None = None
    mappings: dict[str, Any] | None = None
    outputs: dict[str, Any] | None = None


def parse(text: str, name: str) -> dict[str, Any]:
    """No error quotes the text, since it can hold secrets."""
    is_json = text.lstrip().startswith("{")
    try:
        document = json.loads(text) if is_json else yaml_text.load(text, Budget.of_template(name))
        # A copy, since what aliases share must not be changed together. It also finds a lone \ud800.
        document = json.loads(
            json.dumps(Budget.of_template(name).counted(document), ensure_ascii=False).encode()
        )
    except json.JSONDecodeError as error:
        raise GuardianError(f"{name} is not valid JSON at line {error.lineno}: {error.msg}.") from None
    except yaml.YAMLError as error:
        raise GuardianError(f"{name} is not valid YAML{_place(error, text)}.") from None
    except RecursionError:
        raise GuardianError(f"{name} is over the limit of {DEEPEST_VALUE} levels of nesting.") from None
    except ValueError:
        raise GuardianError(f"{name} has a number or a character that no template can hold.") from None
    resources = document.get("Resources") if isinstance(document, dict) else None
    if not (resources and isinstance(resources, dict)):
        raise GuardianError(f"{name} is not a CloudFormation template: it has no Resources.")
    if len(resources) > MOST_RESOURCES:
        raise GuardianError(f"{name} is over the limit of {MOST_RESOURCES:,} resources.")
    return dict(document)


def _place(error: yaml.YAMLError, text: str) -> str:
    if (mark := getattr(error, "problem_mark", None)) is None:
        return ""
    # YAML often notices a stray character only on the next line.
    near = "".join(text.splitlines()[max(mark.line - 1, 0) : mark.line + 1])
    stray = next((what for characters, what in _STRAY.items() if characters in near), None)
    cause = error.problem if isinstance(error, yaml_text.Misplaced) else stray
    if "nesting depth" in str(getattr(error, "problem", "")):  # libyaml looks ahead, and meets its own limit.
        cause = f"a value with over {DEEPEST_VALUE} levels of nesting"
    return f" at line {mark.line + 1}" + f", near {cause}" * bool(cause)


def typed(document: dict[str, Any], name: str) -> Template:
    """Every scalar becomes text, since CloudFormation sees no change from `5` to `"5"`."""
    try:
        return msgspec.convert(_as_text(document), Template)
    except msgspec.ValidationError as error:
        raise GuardianError(f"{name} is not a valid template: {error}. cfn-lint can say more.") from None


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return str(value).lower() if isinstance(value, int | float) else value
