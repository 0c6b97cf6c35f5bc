"""What each resource of any type goes by, and which of that a change takes away for good."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from guardian.check.predictions import Predicted, Snapshot
from guardian.model.arns import is_arn
from guardian.model.kinds import last_segment
from guardian.model.mentions import name_in_variables, spellings

_OF_AWS = ("aws_", "awscc_", "AWS::", "Custom::")
_ADOPTED = "aws_default_"
"""Terraform's delete of a default VPC or security group only forgets it."""
_NAMING = re.compile(r"(name|identifier|id)s?$")
_LOCATING = re.compile(r"(^|_)(address|dns|dns_name|domain_name|endpoint|url)$|^(execution|stream)_arn$")
_AT_AWS = re.compile(r"^arn:|\.(amazonaws\.com|awsapprunner\.com|cloudfront\.net|on\.aws)\b")
_RANDOM = re.compile(r"(?i:(?=[a-z]*\d)[a-z\d]{8})|\d_[A-Za-z]{9}$|^E[A-Z]{12,13}$")
"""A user pool's id, or a distribution's, can be without a digit."""
_SHORTEST_ID = 6
FROM_OUTPUTS = "Fn::GetAtt"
"""Among a stack resource's values: the identifiers that only AWS knows, as its stack's outputs show them."""
_REVISION = re.compile(
    r"(task|job)definition|launch(configuration|template)|sagemaker(model$|endpointconfig)|lambda\w*version"
)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Departure:
    """A resource that goes for good, or comes back with an identifier changed."""

    old: Predicted
    identifiers: frozenset[str]
    """Those of its ARNs, URLs, host names and generated ids that nothing has in the end."""
    names: frozenset[str]
    """Its bare names. Empty if it comes back under them."""

    @classmethod
    def whole(cls, each: Predicted, end: Snapshot) -> "Departure":
        """As if all that it goes by at this end went. A search for it finds all its users."""
        return cls(each, frozenset(identifiers(each, end)), frozenset(names(each, end)))

    @property
    def is_shared(self) -> bool:
        """Could something outside the change miss it? Not a bucket's setting, nor an API's deployment."""
        return bool(self.old.before.arn and self.identifiers) and not is_revision(self.old)


def departures(resources: Sequence[Predicted]) -> list[Departure]:
    removed = [each for each in resources if each.resource.is_removed and is_of_aws(each)]
    made = [each for each in resources if each.resource.is_made]
    given = {found for each in made for found in identifiers(each, each.after)} if removed else set()
    taken = {(_place(each), name) for each in made for name in names(each, each.after)} if removed else set()
    found = []
    for each in (each for each in removed if not each.resource.type.startswith(_ADOPTED)):
        old = names(each, each.before)
        kept = {name for name in old if (_place(each), name) in taken}
        lost = {it for it in identifiers(each, each.before) - given if not _is_made_of(it, kept)}
        if each.before.arn and kept and not lost.intersection(spellings(each.before.arn)[:1]):
            lost -= set(spellings(each.before.arn))
        # An inline policy's name means nothing outside its role. Another role can have one of that name.
        is_name_lost = old and not kept and not (each.declared and each.declared.is_attachment)
        if lost or is_name_lost:
            found.append(Departure(each, frozenset(lost), frozenset(old if is_name_lost else ())))
    return found


def is_of_aws(each: Predicted) -> bool:
    return each.resource.type.startswith(_OF_AWS)


def is_revision(each: Predicted) -> bool:
    """Does it do nothing until something runs it?"""
    return bool(_REVISION.search(plain(each.resource.type)))


def identifiers(each: Predicted, end: Snapshot) -> set[str]:
    found = {*(spellings(end.arn) if end.arn else ()), *_locations(each, end)}
    found.update(end.values.get(FROM_OUTPUTS, ()))
    # An AppSync API's id is only in its ARN. But a log group's ARN can end in its function's name.
    tail = last_segment(end.arn or "")
    ids = {end.id, *[tail] * all(tail not in name for name in names(each, end))}
    return found | {id for id in ids if id and _is_generated(each, id, end)}


def names(each: Predicted, end: Snapshot) -> set[str]:
    given = (end.values[key] for key in naming(each.resource.type, tuple(end.values)))
    found = {*(name for name in given if isinstance(name, str)), end.arn and name_in_variables(end.arn)}
    return {name for name in found if name}


@lru_cache(maxsize=1024)
def naming(type: str, attributes: tuple[str, ...]) -> tuple[str, ...]:
    """Those that hold a resource's own name: `name`, a function's `function_name`, a bucket's `bucket`."""
    suffixed = (each for each in attributes if _NAMING.search(each.lower()) or each == "bucket")
    return tuple(each for each in suffixed if each != "id" and plain(type).endswith(noun_of(each)))


@lru_cache(maxsize=4096)
def plain(word: str) -> str:
    """The same in each tool's spelling: `log_group` and `LogGroup`."""
    return re.sub(r"[\W_]", "", word.lower())


def noun_of(attribute: str) -> str:
    return _NAMING.sub("", plain(attribute))


def _place(each: Predicted) -> tuple[str, str, str]:
    return each.resource.type.replace("aws_alb", "aws_lb"), *each.resource.near[2:4]


def _is_made_of(identifier: str, kept: set[str]) -> bool:
    """A bucket's ARN and a database's host name come back with the name. A load balancer's have a hash."""
    return any(identifier.endswith(name) or identifier.startswith(f"{name}.") for name in kept)


def _locations(each: Predicted, end: Snapshot) -> Iterator[str]:
    """A subscription's `endpoint` and a queue policy's `queue_url` are another's."""
    type = each.resource.type
    for key in filter(_LOCATING.search, end.values):
        is_own = (end.arn and "subscription" not in type) or type.endswith(key)
        if is_own and isinstance(value := end.values[key], str) and _AT_AWS.search(value):
            location = value.removeprefix("https://").rstrip("/")
            yield location
            if "/" not in location and not is_arn(location):
                yield location.lower()  # As Route 53 keeps a load balancer's.


def _is_generated(each: Predicted, id: str, end: Snapshot) -> bool:
    """`sg-0a1b2c3d` is, and `default` is not. An API's id can be all letters."""
    if len(id) < _SHORTEST_ID or id in each.resource.near:
        return False
    # A key's `key_id` is its own. A backup policy has no ARN, and its `file_system_id` is another's.
    repeats = tuple(key for key, value in end.values.items() if value == id and key not in ("id", "arn"))
    own = repeats if end.arn else naming(each.resource.type, repeats)
    if not all(key in own and key.lower().endswith("id") for key in repeats):
        return False
    return bool(_RANDOM.search(id)) or (id.isalnum() and "apigateway" in plain(each.resource.type))
