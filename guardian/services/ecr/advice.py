"""What to do about an image that is gone, whichever workload ran it."""

from guardian.model.advice import Advice, Harm
from guardian.model.commands import Option, command
from guardian.model.findings import Severity
from guardian.services.ecr.shapes import ARCHIVED, split

KINDS = ("image", "image tag")


def replace_image(harm: Harm, impact: str, by_hand: str, *redeploy: str) -> Advice:
    """`by_hand` and `redeploy` say how the workload takes up another image."""
    (name, which), how = split(harm.resource), harm.actual or ""
    if how.startswith(ARCHIVED):
        image = {"imageDigest" if "@" in harm.resource else "imageTag": which}
        options: dict[str, Option] = {
            "repository_name": name,
            "image_id": image,
            "target_storage_class": "STANDARD",
        }
        return Advice(
            severity=Severity.CRITICAL,
            impact=impact,
            in_code=f"stop archiving the images of {name} that are deployed, restore this one",
            by_hand="restore the image, which takes up to 20 minutes",
            commands=(command("ecr", "update-image-storage-class", harm.resource, **options),),
        )
    first: tuple[str, ...] = ()
    in_code = "build and push the image again"
    if "lifecycle" in how:
        in_code = f"make the lifecycle policy of {name} keep the images that are deployed, {in_code}"
        first = (command("ecr", "get-lifecycle-policy", harm.resource, repository_name=name),)
    elif "repository" in how:
        in_code = f"restore the repository {name}, {in_code}"
        first = (command("ecr", "create-repository", harm.resource, repository_name=name),)
    return Advice(
        severity=Severity.CRITICAL,
        impact=impact,
        in_code=in_code,
        by_hand=f"push the very same image again, or push a new one and {by_hand}",
        commands=(*first, *redeploy),
    )
