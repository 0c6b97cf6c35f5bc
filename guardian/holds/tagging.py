"""Puts the one tag on and takes it off."""

from dataclasses import dataclass

from guardian.model.arns import Arn
from guardian.model.kinds import last_segment
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.services.holding import TAG_KEY, TAG_VALUE
from guardian.services.reads import unless_missing

_TAG = [{"Key": TAG_KEY, "Value": TAG_VALUE}]


@dataclass(frozen=True)
class Tagger:
    """Both calls can be repeated. One that raises `Unreadable` may have taken effect all the same."""

    aws: Aws

    def tag(self, arn: str) -> bool:
        """False if the resource does not exist."""
        return self._write(arn, "TagRole", "AddTags", Tags=_TAG)

    def untag(self, arn: str) -> None:
        """A resource that does not exist has no tag, so that is no failure."""
        self._write(arn, "UntagRole", "DeleteTags", TagKeys=[TAG_KEY])

    @surprises_as_unknown("tag a hold")
    def _write(self, arn: str, on_role: str, on_sagemaker: str, **change: object) -> bool:
        where, name = Arn.parse(arn), last_segment(arn)
        if where.service == "iam":
            reply = unless_missing(
                lambda: self.aws.call("iam", "", on_role, RoleName=name, **change), "NoSuchEntity"
            )
            return reply is not None
        # Only Describe says plainly that a resource is gone, and how SageMaker spells its ARN.
        noun = "Model" if where.resource.startswith("model/") else "EndpointConfig"
        described = unless_missing(
            lambda: self.aws.call("sagemaker", where.region, f"Describe{noun}", **{f"{noun}Name": name}),
            "ValidationException",
            "Could not find",
        )
        if described is None:
            return False
        self.aws.call("sagemaker", where.region, on_sagemaker, ResourceArn=described[f"{noun}Arn"], **change)
        return True
