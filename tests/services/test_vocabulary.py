"""Paths, names and paging, and that every declaration fits botocore's models."""

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.model.arns import Arn
from guardian.model.reading import pages
from guardian.services import paths
from guardian.services.declare import Resource
from testkit.shim.wire import service_model

RESOURCES = {kind.name: kind for kind in services.enabled().catalog.kinds if isinstance(kind, Resource)}
HERE = Arn("aws", "events", "eu-west-1", "111122223333", "")


@pytest.mark.parametrize(
    "shape",
    [
        {"DeadLetterConfig": {"TargetArn": "x"}},
        {"deadLetterConfig": {"targetArn": "x"}},
        {"dead_letter_config": [{"target_arn": "x"}]},
        {"deadLetterConfig": {"item": {"targetArn": "x"}}},
        {"dead_letter_config": '[{"targetArn": "x"}]'},
    ],
)
def test_one_path_finds_every_spelling(shape):
    assert paths.texts(shape, "Other|DeadLetterConfig.TargetArn") == ["x"]


@pytest.mark.parametrize(
    ("attributes", "is_mentioned"), [({"Key": ""}, True), ({}, True), ({"Policy": "x"}, False), (None, False)]
)
def test_an_update_mentions_what_it_sends_or_empties(attributes, is_mentioned):
    assert paths.mentions({"attributes": attributes}, "Attributes.Key") is is_mentioned


@pytest.mark.parametrize(
    ("kind", "given", "arn"),
    [
        ("topic", "pages", "sns:eu-west-1:111122223333:pages"),
        ("topic", "arn:aws:sns:us-east-1:444455556666:pages", "sns:us-east-1:444455556666:pages"),
        ("topic", "arn:aws:sqs:eu-west-1:111122223333:pages", None),
        ("role", "app", "iam::111122223333:role/app"),
        (
            "queue",
            "https://sqs.us-east-2.amazonaws.com/444455556666/a.fifo",
            "sqs:us-east-2:444455556666:a.fifo",
        ),
        ("function", "444455556666:function:api:live", "lambda:eu-west-1:444455556666:function:api"),
        ("parameter", "/app/db:3", "ssm:eu-west-1:111122223333:parameter/app/db"),
        ("parameter", "/aws/service/ami", None),
        ("key alias", "alias/aws/sqs", None),
    ],
)
def test_an_arn_keeps_its_own_account_and_region_and_a_name_gets_the_callers(kind, given, arn):
    assert RESOURCES[kind].named(given, HERE) == (arn and f"arn:aws:{arn}")


def leads_somewhere(shape, path):
    def follow(shape, steps):
        while shape is not None and shape.type_name == "list":
            shape = shape.member
        if shape is None or not steps or shape.type_name == "map":
            return shape is not None
        members = {name.lower(): inner for name, inner in getattr(shape, "members", {}).items()}
        return follow(members.get(steps[0].lower()), steps[1:])

    return any(follow(shape, each.removesuffix("[]").split(".")) for each in path.split("|"))


@pytest.mark.parametrize("kind", RESOURCES.values(), ids=list(RESOURCES))
def test_a_declaration_names_only_calls_and_fields_that_aws_has(kind):
    model = service_model(kind.client).operation_model
    requests = [model(name).input_shape for name in f"{kind.create} {kind.put} {kind.update}".split()]
    replies = [model(kind.get.operation).output_shape] if kind.get and not kind.get.at else []
    told = [
        *(each.path for each in kind.references if each.path and not each.slot.endswith(":")),
        *([kind.switch.path] if kind.switch else []),
    ]
    for path in told if requests else ():
        assert any(leads_somewhere(shape, path) for shape in (*requests, *replies)), path
    for lookup in filter(None, (kind.get, kind.listed, *(part.listed for part in kind.parts))):
        assert lookup.params.keys() <= model(lookup.operation).input_shape.members.keys()
        assert not lookup.at or leads_somewhere(model(lookup.operation).output_shape, lookup.at)


class OnlyCalls:
    def __init__(self, tokens):
        self.sent, self.received = tokens

    def call(self, service, region, operation, **params):
        return {"last": params} if params else {self.received: "next"}


@pytest.mark.parametrize("kind", [each for each in RESOURCES.values() if each.listed], ids=lambda it: it.name)
def test_an_aws_that_has_only_call_is_paged_as_botocore_would(kind):
    tokens = BotoAws().page_tokens(kind.client, kind.listed.operation)
    assert list(pages(OnlyCalls(tokens), kind.client, "", kind.listed.operation))[1:] == [
        {"last": {tokens[0]: "next"}}
    ]
