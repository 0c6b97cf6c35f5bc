"""What live reads show of a store's age, size and traffic."""

import time

import botocore.session
import pytest

from guardian.aws import BotoAws
from guardian.services import evidence, stores
from testkit.data_stores import DAY, create_table, one_of_each, put_metric, write_to
from testkit.emulator import REGION
from testkit.plans import arn


def read(*arns):
    return evidence.read(BotoAws(), REGION, arns, time.time())


def test_every_store_shows_its_age(shimmed):
    arns = one_of_each(shimmed)
    assert set(map(stores.of_arn, arns)) == set(stores.STORES)
    found = read(*arns)
    assert {arn: each.errors for arn, each in found.items() if each.errors} == {}
    assert [arn for arn in arns if not found[arn].contents.is_young(time.time())] == []


@pytest.mark.parametrize("store", stores.STORES, ids=lambda store: store.arn)
def test_the_paths_of_age_and_size_are_in_the_reply_that_aws_documents(store):
    model = botocore.session.get_session().get_service_model(store.client or store.service)
    for path in (store.born, *store.count.split()):
        shape = model.operation_model(store.get.operation).output_shape
        for step in filter(None, f"{store.get.at or 'Buckets' * (store.service == 's3')}.{path}".split(".")):
            if shape.type_name == "map":
                assert step in shape.key.enum
            else:
                shape = shape.members[step.removesuffix("[]")]
                shape = shape.member if shape.type_name == "list" else shape


@pytest.mark.parametrize(
    ("items", "write", "is_empty", "is_busy"),
    [
        (0, None, True, False),
        (0, {"value": 0}, True, False),
        (0, {"seconds_ago": 2 * DAY}, True, False),
        (0, {}, False, True),
        (2, None, False, False),
    ],
)
def test_empty_is_a_count_of_zero_and_no_write_for_a_day(shimmed, items, write, is_empty, is_busy):
    table = create_table(shimmed, items=items)
    if write is not None:
        write_to(shimmed, **write)
    contents = read(table)[table].contents
    assert (contents.is_empty, contents.is_busy) == (is_empty, is_busy)


def test_a_bucket_is_counted_by_its_daily_metric_and_is_unknown_without_it(shimmed):
    counted = {"BucketName": "photos", "StorageType": "AllStorageTypes"}
    put_metric(shimmed, "S3/NumberOfObjects", 7, seconds_ago=1.5 * DAY, **counted)
    found = read("arn:aws:s3:::photos", "arn:aws:s3:::other")
    assert [each.contents.count for each in found.values()] == [7, None]


def test_metrics_are_read_in_batches(shimmed):
    functions = [arn("lambda", f"function:f{number}") for number in range(501)]
    put_metric(shimmed, "Lambda/Invocations", FunctionName="f500")
    shimmed.forget()
    found = read(*functions, arn("iam", "role/app"))
    assert [arn for arn, each in found.items() if each.contents.is_busy] == functions[-1:]
    assert [call.operation for call in shimmed.calls] == ["GetMetricData"] * 2
