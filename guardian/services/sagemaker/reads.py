"""What SageMaker's reads have in common."""

from collections.abc import Callable

from guardian.model.arns import Arn
from guardian.model.facts import Tagged
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws, pages
from guardian.services import paths
from guardian.services.declare import Get
from guardian.services.declare.lookups import Described
from guardian.services.reads import PartRead


def describing(noun: str, then: Callable[[Aws, str, Described, Hints], Reading]) -> Get:
    return Get(
        f"Describe{noun}",
        {f"{noun}Name": "{name}"},
        missing="ValidationException",
        saying="Could not find",
        gone_if=(f"{noun}Status", "Deleting"),
        born="CreationTime",
        then=then,
    )


def tags(aws: Aws, arn: str) -> dict[str, PartRead]:
    def read() -> list[Tagged]:
        listed = pages(aws, "sagemaker", Arn.parse(arn).region, "ListTags", ResourceArn=arn)
        return [Tagged({key: tag for page in listed for key, tag in paths.tags(page, "Tags").items()})]

    return {"tags": read}
