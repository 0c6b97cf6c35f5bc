"""The result of one of doctor's checks."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from guardian.model.errors import GuardianError
from guardian.model.reading import surprises_as_unknown

DEPLOY = "Run `make deploy`, or `cdk deploy --all`."
DRIFT = "It was changed outside the stack. Run `cdk deploy --all --revert-drift`."


class Diagnosis(Struct, frozen=True):
    status: Literal["ok", "warning", "failed", "unknown"]
    detail: str
    fix: str | None = None


class Check(Diagnosis, frozen=True, kw_only=True):
    name: str
    region: str | None = None


def checked(name: str, look: Callable[[], Diagnosis], region: str | None = None) -> Check:
    """A check that cannot be made is unknown, and does not stop the others."""
    try:
        with surprises_as_unknown(f"check {name}"):
            result = look()
    except GuardianError as error:
        result = Diagnosis(
            "unknown", str(error), "Run doctor again, with credentials that may make this call."
        )
    return Check(result.status, result.detail, result.fix, name=name, region=region)
