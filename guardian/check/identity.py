"""Which of a resource's values identify it. Its `arn` or `id` can be another resource's."""

from collections.abc import Container
from functools import lru_cache

from guardian.check.change import Values
from guardian.model.arns import is_arn

_TAKE_AN_ARN = frozenset(
    {
        "aws_cloudwatch_event_target",
        "aws_lakeformation_resource",
        "aws_sns_topic_data_protection_policy",
        "aws_sns_topic_policy",
    }
)
"""Their `arn` is an argument. The code shows that for any type, but not once the resource has left it."""
_ENDINGS = ("_arn", "_id", "_identifier", "_name", "_url")


def own_arn(type: str, values: Values, written: Container[str]) -> str | None:
    """`written` is what the code sets. An ECS service has its ARN in `id`, or in awscc's `service_arn`."""
    in_awscc = [f"{type.rpartition('_')[2]}_arn"] if type.startswith("awscc_") else []
    for name in ("arn", *in_awscc, "id"):
        value = values.get(name)
        if isinstance(value, str) and is_arn(value) and _is_own(type, values, written, name):
            return value
    return None


def own_id(type: str, values: Values, written: Container[str]) -> str | None:
    value = values.get("id")
    return value if isinstance(value, str) and value and _is_own(type, values, written, "id") else None


def echoed(type: str, values: Values, name: str) -> str | None:
    """The argument that an attribute only repeats, as a bucket policy's `id` does its `bucket`."""
    value = values.get(name)
    if name not in ("arn", "id") or not (value and isinstance(value, str)):
        return None
    for argument in _naming_others(type, tuple(values)):
        other = values[argument]
        # A target group attachment has no ARN. Its id is that of its group, with a suffix.
        is_extended = "arn" not in values and isinstance(other, str) and is_arn(other)
        if value == other or (is_extended and value.startswith(other)):
            return argument
    return None


def _is_own(type: str, values: Values, written: Container[str], name: str) -> bool:
    def is_given(attribute: str) -> bool:
        return attribute in written or (attribute == "arn" and type in _TAKE_AN_ARN)

    if "::" in type and is_arn(values[name]):
        # The physical id of a SecretTargetAttachment is the ARN in its `SecretId`.
        return all(it != values[name] for key, it in values.items() if key not in ("arn", "id"))
    repeats_given_arn = is_given("arn") and values[name] == values.get("arn")
    return not (is_given(name) or repeats_given_arn or echoed(type, values, name))


@lru_cache(maxsize=1024)
def _naming_others(type: str, names: tuple[str, ...]) -> tuple[str, ...]:
    """`secret_id` is the owner of an `aws_secretsmanager_secret_version`, but `key_id` an `aws_kms_key`."""

    def names_another(name: str) -> bool:
        noun = name.rpartition("_")[0] if name.endswith(_ENDINGS) else name
        is_itself = type.endswith((f"_{noun}", f"_{name}"))
        # What has no ARN is mostly a setting of something else, as an ECR lifecycle policy is.
        is_of_a_setting = "arn" not in names and name != "name" and not name.endswith(("_id", "identifier"))
        return not is_itself and (f"_{noun}_" in type or is_of_a_setting)

    return tuple(name for name in names if name not in ("arn", "id") and names_another(name))
