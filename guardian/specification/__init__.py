"""What AWS publishes about each CloudFormation type. `make specification` writes the data.

It is read at the first question, and is no part of the Lambda asset.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import msgspec

DATA = Path(__file__).with_name("types.json")


class ResourceType(msgspec.Struct, frozen=True, omit_defaults=True):
    """A property is given as a path, such as `VpcConfig.SubnetIds`, which enters any list on its way."""

    arn: str | None = None
    """Its ARN's format: `arn:${Partition}:sqs:${Region}:${Account}:${QueueName}`."""
    identifier: tuple[str, ...] = ()
    """The properties or attributes that together tell it from every other of its type."""
    ref: tuple[str, ...] = ()
    """What `Ref` gives, where that is not the `identifier`."""
    name: str | None = None
    """The property that gives it a name of the user's choosing, which no update can change."""
    replaced_by: tuple[str, ...] = ()
    """The properties that CloudFormation changes by replacing it."""
    may_be_replaced_by: tuple[str, ...] = ()
    """Those for which that depends on the values, as it does for a database's `Engine`."""
    is_stateful: bool = False
    references: Mapping[str, tuple[str, ...]] = {}
    """The types that each property can name. AWS lists only some."""


@cache
def resource_types() -> Mapping[str, ResourceType]:
    """By name, such as `AWS::SQS::Queue`. A custom type, or one newer than the data, is not among them."""
    return msgspec.json.decode(DATA.read_bytes(), type=dict[str, ResourceType])
