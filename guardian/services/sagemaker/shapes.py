"""What events and reads of SageMaker have in common, in the API's own spelling."""

from typing import Any

from guardian.services import paths

CONFIG = "config"
"""An endpoint's slot."""
DEFINITION = "definition"
"""A config's or a model's slot."""

_NOT_DEFINITION = {
    "Tags",
    "CreationTime",
    "EndpointConfigArn",
    "ModelArn",
    "DeploymentRecommendation",
    "ResponseMetadata",
}
_DEFAULTS = {"Mode": "SingleModel", "InitialVariantWeight": 1}


def in_api_case(value: Any) -> Any:
    """CloudTrail lower-cases the first letter of each parameter."""
    if isinstance(value, list):
        return [in_api_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key[:1].upper() + key[1:]: item if key == "environment" else in_api_case(item)
        for key, item in value.items()
    }


def definition(described: dict[str, Any]) -> dict[str, Any]:
    """Input for the Create call, with the names of environment variables but not their values."""
    return {
        key: _without_secrets(key, value) for key, value in described.items() if key not in _NOT_DEFINITION
    }


def _without_secrets(key: str, value: Any) -> Any:
    if key.lower() == "environment":
        return dict.fromkeys(value) if isinstance(value, dict) else {}
    if isinstance(value, list):
        return [_without_secrets("", item) for item in value]
    if isinstance(value, dict):
        kept = {name: _without_secrets(name, item) for name, item in value.items()}
        # Describe adds this beside the URL that it was given, and Create refuses both.
        return {
            name: item
            for name, item in kept.items()
            if name != "ModelDataSource" or "ModelDataUrl" not in kept
        }
    return value


def fingerprint(described: dict[str, Any]) -> str:
    own_name = {"ModelName", "EndpointConfigName"}
    return paths.fingerprint(
        _essence({key: value for key, value in described.items() if key not in _NOT_DEFINITION | own_name})
    )


def _essence(value: Any) -> Any:
    """Leave out what a request may omit and a reply fills in."""
    if isinstance(value, list):
        return [_essence(item) for item in value]
    if isinstance(value, dict):
        implied = {"ModelDataSource"} if "ModelDataUrl" in value else set()
        inner = {key: _essence(item) for key, item in value.items() if key not in implied}
        return {key: item for key, item in inner.items() if item and item != _DEFAULTS.get(key)}
    return int(value) if isinstance(value, float) and value.is_integer() else value
