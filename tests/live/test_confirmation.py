"""Events are hints: a live read confirms a verdict before anyone is alerted."""

import pytest

from guardian.engine.observe import observe
from guardian.model.times import MINUTE
from testkit import containers
from testkit.emulator import create_function, create_role

DELETED = [("opened", "deleted-in-use")]


@pytest.fixture
def orphaned(watch):
    create_function(watch.shim, "orders")
    watch.run(2 * MINUTE)
    watch.shim.client("iam").delete_role(RoleName="orders")
    watch.run(1)


def test_harm_is_alerted_after_the_settling_period_with_its_reads(watch, orphaned):
    watch.run(55)
    assert watch.alerts == []
    watch.run(10)
    (finding,) = watch.findings
    assert (finding.confirmed, finding.preexisting, watch.alerts) == (True, False, DELETED)
    assert {"DeleteRole", "LiveRead"} <= {evidence.name for evidence in finding.evidence}


@pytest.mark.parametrize("mend", ["moved", "deleted"])
def test_a_lost_event_raises_no_false_alarm(watch, orphaned, mend):
    client = watch.shim.client("lambda")
    if mend == "moved":
        client.update_function_configuration(FunctionName="orders", Role=create_role(watch.shim, "next"))
    else:
        client.delete_function(FunctionName="orders")
    watch.lose_events()
    watch.run(10 * MINUTE)
    assert watch.alerts == []


@pytest.mark.parametrize(("refuse", "code"), [("throttle", "Throttling"), ("deny", "AccessDenied")])
def test_what_cannot_be_read_is_alerted_as_unconfirmed_after_five_minutes(watch, orphaned, refuse, code):
    getattr(watch.shim, refuse)("iam:GetRole")
    watch.run(MINUTE + 5 * MINUTE - 10)
    assert watch.alerts == []
    watch.run(MINUTE)
    (finding,) = watch.findings
    assert (finding.confirmed, watch.alerts) == (False, DELETED)
    assert f"iam:GetRole: {code}" in finding.unknown
    watch.shim.allow()
    watch.run(2 * MINUTE)
    assert [(f.confirmed, f.unknown) for f in watch.findings] == [(True, None)]


def test_a_passing_throttle_only_delays_the_confirmation(watch, orphaned):
    watch.shim.throttle("lambda:GetFunction", times=2)
    watch.run(3 * MINUTE)
    assert ([f.confirmed for f in watch.findings], watch.alerts) == ([True], DELETED)


def test_denied_reads_of_a_healthy_account_raise_nothing(watch):
    create_function(watch.shim, "orders")
    watch.shim.deny("*")
    watch.run(10 * MINUTE)
    assert watch.reads("iam:GetRole")
    assert watch.findings == []


def test_a_closed_stream_that_a_first_read_shows_leaves_its_mapping_time_to_follow(watch):
    table = containers.table(watch.shim, "orders")
    watch.lose_events()
    containers.mapping(watch.shim, "reader", table["LatestStreamArn"], StartingPosition="LATEST")
    watch.run(60 * MINUTE)
    watch.shim.client("dynamodb").update_table(
        TableName="orders", StreamSpecification={"StreamEnabled": False}
    )
    watch.lose_events()
    observe(watch.engine, table["TableArn"])

    watch.run(14 * MINUTE)
    assert watch.alerts == []
    watch.run(2 * MINUTE)
    assert watch.alerts == [("opened", "left-behind")]
