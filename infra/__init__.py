"""Guardian's CDK constructs. This package is `guardian.infra` once installed, so its imports are relative."""

try:
    import aws_cdk  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "The constructs need the CDK. Install Guardian with its `cdk` extra."
    ) from error

from .construct import Guardian

__all__ = ["Guardian"]
