"""What events and reads of Lambda have in common."""

import re
from functools import lru_cache
from typing import Any

from guardian.model.arns import Arn
from guardian.model.facts import DRAFT, RESERVE, ROUTE, Ref, Set
from guardian.model.needs import SENDING, calls
from guardian.services import paths
from guardian.services.declare import WARNING, Fix, Loss, Reference
from guardian.services.declare.naming import Named
from guardian.services.declare.slots import slot_of
from guardian.services.ecr import IMAGES
from guardian.services.iam import ROLE
from guardian.services.kms import KEYS
from guardian.services.sns import TOPIC
from guardian.services.sqs import QUEUE

CONFIG = DRAFT
"""The slot of a function or version that holds its role, and that its updates go through."""
NEEDS = "needs:"
IMAGE = NEEDS + "image"
KEY = NEEDS + "key"
DEAD_LETTERS = NEEDS + "dead-letters"
DESTINATION = "on-failure:"
"""Where the failed asynchronous invocations of a version or an alias go."""
PUBLISHED = NEEDS + "published"
LATEST = "$LATEST"
LATEST_PUBLISHED = "$LATEST.PUBLISHED"
"""The version that an unqualified invoke runs, on managed instances."""

ON_KEY = Reference("KMSKeyArn", KEYS, slot=KEY)
RUNS_AS = Reference("Role", ROLE, slot=CONFIG)
ON_IMAGE = Reference("ImageUri|Code.ImageUri", IMAGES, slot=IMAGE)
RUNS_WITH = (RUNS_AS, ON_IMAGE, ON_KEY)
"""What a function and each of its versions use."""

# A name, `name:qualifier`, a partial ARN or a full one.
_FUNCTION_NAME = re.compile(
    r"(?:(?:arn:[\w-]+:lambda:)?(?:(?P<region>[a-z]+-[a-z0-9-]+):)?(?:(?P<account>\d{12}):)?function:)?"
    r"(?P<name>[\w.-]{1,256})(?::(?P<qualifier>[\w$.-]{1,128}))?",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def function_named(given: str | None, near: Arn) -> tuple[str | None, str | None]:
    """The function's ARN, and the qualifier that its name carried. What the name leaves out is `near`'s."""
    match = _FUNCTION_NAME.fullmatch(given or "")
    if match is None:
        return None, None
    region, account = match["region"] or near.region, match["account"] or near.account
    return f"arn:{near.partition}:lambda:{region}:{account}:function:{match['name']}", match["qualifier"]


def function_of(arn: str) -> str:
    return Arn.parse(arn).sibling(f"function:{split(arn)[0]}")


def is_version(qualifier: str | None) -> bool:
    return qualifier is not None and (qualifier.isdecimal() or qualifier == LATEST_PUBLISHED)


def split(arn: str) -> tuple[str, str | None]:
    """A function's name, and the qualifier if there is one."""
    _, name, *qualifier = Arn.parse(arn).resource.split(":")
    return name, qualifier[0] if qualifier else None


def code_of(function: str) -> str:
    return Arn.parse(function).sibling(f"code:{split(function)[0]}")


def label_qualified(arn: str) -> str:
    name, qualifier = split(arn)
    noun = "version" if is_version(qualifier) or qualifier == LATEST else "alias"
    return f"{noun} {qualifier} of function {name}"


def route(function: str, alias: object) -> list[Set]:
    """An alias's slot, from any of its shapes. CloudFormation lists the weights that the others map."""
    name, version = (paths.name(alias, path) for path in ("Name", "FunctionVersion"))
    weights: Any = next(filter(None, paths.every(alias, "RoutingConfig.AdditionalVersionWeights")), {})
    if not isinstance(weights, dict):
        weights = dict.fromkeys(paths.texts(weights, "FunctionVersion"), 1)
    shares = (each for each, weight in weights.items() if weight != 0 and paths.name(each))
    held = tuple(
        Ref(f"{function}:{each}") for each in dict.fromkeys((version, *shares)) if each not in (None, LATEST)
    )
    return [Set(ROUTE + name, version, held, f"{function}:{name}")] if name else []


def reserve(function: str, qualifier: str | None, config: object) -> list[Set]:
    """The slot of the provisioned concurrency on a version or an alias. `$LATEST` cannot have any."""
    amount = paths.number(config, "ProvisionedConcurrentExecutions|RequestedProvisionedConcurrentExecutions")
    target = f"{function}:{qualifier}"
    says = Set(f"{RESERVE}{qualifier}", None if amount is None else str(amount), (Ref(target),), target)
    return [says] if qualifier and qualifier != LATEST else []


def _unqualified(given: str, near: Arn) -> str | None:
    return function_named(given, near)[0]


def _qualified(given: str, near: Arn) -> str | None:
    function, qualifier = function_named(given, near)
    return f"{function}:{qualifier}" if function and qualifier not in (None, LATEST) else None


# A function can be another's destination, so these give the kinds' ARNs before the kinds are declared.
FUNCTION_ARN = Named(
    name="function",
    arn="lambda:{region}:{account}:function:{FunctionArn|AliasArn|FunctionName}",
    resolve=_unqualified,
)
VERSION_ARN = Named(name="version", arn=FUNCTION_ARN.arn, pattern=r"function:[^:]+:[^:]+", resolve=_qualified)
INVOKED = (FUNCTION_ARN, VERSION_ARN)
"""For triggers: one that names an alias or a version uses both that and its function."""

_EVENTS_LOST = "The function works, but the events that it fails on are dropped, with no record."
ON_DEAD_LETTERS = Reference(
    "DeadLetterConfig.TargetArn",
    (QUEUE, TOPIC),
    Loss(WARNING, _EVENTS_LOST, gap_is_harmless=True),
    slot=DEAD_LETTERS,
    needs=calls(SENDING),
    leads_on=False,
)
_REDIRECT = Fix(
    "give it a destination that exists",
    "lambda update-function-event-invoke-config --function-name {name} --qualifier {part} "
    '--destination-config {{"OnFailure":{{"Destination":"ARN"}}}}',
)
ON_FAILURE = Reference(
    "DestinationConfig.OnFailure.Destination",
    (QUEUE, TOPIC, *INVOKED),
    Loss(WARNING, _EVENTS_LOST, _REDIRECT, gap_is_harmless=True),
    slot=DESTINATION,
    needs=calls(SENDING),
    leads_on=False,
)


def destination(function: str, qualifier: str | None, config: object) -> Set:
    return slot_of(DESTINATION + (qualifier or LATEST), [ON_FAILURE], config, function)
