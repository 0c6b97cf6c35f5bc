"""The check and the gate load an account by live reads. A read that failed must never pass for "unused"."""

import time

import pytest

from guardian import services
from guardian.engine.live import LiveAccount
from guardian.model.errors import AwsError
from guardian.model.facts import Fact, Gone, Source
from tests.engine.throttling import fail_reads
from tests.simulation.account import REGION
from tests.simulation.services import autoscaling, ec2, iam, kms
from tests.simulation.services.lambda_ import Function

WENT_MEANWHILE = [
    ("ResourceNotFoundException", "Function not found"),
    ("NoSuchEntity", "The role cannot be found."),
    ("ValidationException", 'Could not find endpoint "ranker".'),
]


@pytest.fixture
def live(world):
    world.is_installed = False
    with LiveAccount(world.engine.aws, services.enabled(), 60, REGION, is_everywhere=False) as account:
        yield account


@pytest.fixture
def role(world, live):
    return iam.create_role(world.account, "orders")


@pytest.fixture
def fail(monkeypatch):
    """Makes the next calls of a Lambda operation fail."""

    def plant(operation, code, message="No.", times=1):
        error = AwsError(f"lambda:{operation}", code, message)
        fail_reads(monkeypatch, "lambda", operation, iter([error] * times))

    return plant


def deleting(live, target, regions=(REGION,)):
    def change(_graph, now):
        return [Fact(target, now + 1, Gone(), Source("request", "Delete"))]

    return live.forecast(change, [target], regions)


def harmed(forecast):
    return [arn for each in forecast.conclusions for arn in each.finding.affected]


def test_a_user_is_found_through_what_no_list_shows(world, live, role):
    template = ec2.Template(world.account, "web", iam.create_profile(world.account, "web", role))
    autoscaling.Group(world.account, "web", template, 1)
    forecast = deleting(live, role)
    assert (len(harmed(forecast)), forecast.is_used, forecast.unknown) == (1, True, [])


def test_a_user_that_has_moved_since_it_was_loaded_is_not_harmed(world, live, role):
    function = Function(world.account, "orders", role)
    assert harmed(deleting(live, role)) == [function.arn]
    world.play(function.update(iam.create_role(world.account, "other")))
    assert harmed(deleting(live, role)) == []


def test_each_list_is_read_once_and_only_the_functions_that_matter_in_full(world, live, role):
    Function(world.account, "orders", role)
    Function(world.account, "stranger", iam.create_role(world.account, "other"))
    reads = world.reads()
    for _ in range(2):
        deleting(live, role)
    lists = [each.params.get("FunctionVersion", "") for each in reads if each.operation == "ListFunctions"]
    assert lists == ["ALL"], "one list shows the environments and the versions' roles"
    assert {each.params["FunctionName"] for each in reads if each.operation == "GetFunction"} == {"orders"}


@pytest.mark.parametrize("operation", ["ListFunctions", "GetFunction", "ListAliases"])
def test_a_denied_read_is_unknown_and_is_tried_again_for_the_next_question(
    world, live, role, fail, operation
):
    function = Function(world.account, "orders", role)
    fail(operation, "AccessDeniedException")
    assert [operation in why for why in live.load_users([role], [REGION])] == [True]
    again = deleting(live, role)
    assert (harmed(again), again.unknown) == ([function.arn], [])


@pytest.mark.parametrize(("code", "message"), WENT_MEANWHILE)
@pytest.mark.parametrize("operation", ["ListFunctions", "ListAliases"])
def test_what_a_destroy_deletes_in_the_middle_of_a_read_is_only_read_again(
    world, live, role, fail, operation, code, message
):
    function = Function(world.account, "orders", role)
    fail(operation, code, message)
    forecast = deleting(live, role)
    assert (harmed(forecast), forecast.unknown) == ([function.arn], [])


def test_a_denied_read_that_holds_no_reference_hides_nothing(world, live, role, fail):
    Function(world.account, "orders", role)
    fail("GetPolicy", "AccessDeniedException", times=9)
    assert deleting(live, role).unknown == []


def test_a_regional_target_is_looked_for_only_in_its_region(world, live):
    """The model account fails any read outside its region."""
    template = ec2.Template(world.account, "web")
    autoscaling.Group(world.account, "web", template, 1)
    regional = deleting(live, template.arn, ["us-east-1"])
    assert (regional.is_used, regional.unknown) == (True, [])


def test_a_clock_that_is_set_back_hides_no_user(world, live, role, monkeypatch):
    function = Function(world.account, "orders", role)
    live.load_users([role], [REGION])
    earlier = time.time() - 3600
    monkeypatch.setattr(time, "time", lambda: earlier)
    assert harmed(deleting(live, role)) == [function.arn]


def test_a_user_that_only_a_list_describes_is_found_through_an_alias(world, live):
    key = kms.create_key(world.account)
    secret = kms.Secret(world.account, "orders", kms.create_alias(world.account, "orders", key))
    assert harmed(deleting(live, key)) == [secret.arn]


def test_a_role_is_looked_for_in_each_region_that_it_is_given_and_in_no_other_partition(world, live, role):
    asked, call = set(), world.engine.aws.call

    def anywhere(service, region, operation, /, **params):
        asked.add((operation, region))
        return call(service, "", operation, **params)

    world.engine.aws.call = anywhere
    deleting(live, role, [REGION, "us-east-1", "cn-north-1"])
    assert {region for operation, region in asked if operation == "ListFunctions"} == {REGION, "us-east-1"}


def test_a_user_that_a_passed_call_creates_is_followed_to_its_role(world, live, role, held_back):
    profile = iam.create_profile(world.account, "web", role)
    template = ec2.Template(world.account, "web", profile)
    assert not deleting(live, role).is_used
    for call in held_back(lambda: autoscaling.Group(world.account, "web", template, 1)):
        live.learn(call)
    assert deleting(live, role).is_used
