"""CloudTrail cannot order the calls of one second, so the watch reads what they left."""

import pytest

from guardian.model.times import DAY, MINUTE
from tests.simulation.services import iam


@pytest.fixture
def role(world):
    role, _ = world.role_in_use()
    iam.attach(world.account, role, iam.OTHER_POLICY)
    world.wait(DAY - world.now % 1)
    return role


def test_a_renamed_attachment_that_ends_detached_is_alerted(world, role):
    iam.detach(world.account, role, attached_again=iam.attach(world.account, role))
    world.wait(2 * MINUTE)
    assert [(it.rule, it.confirmed, it.cause.name) for it in world.alerts] == [
        ("stripped-in-use", True, "DetachRolePolicy")
    ]


def test_one_that_ends_attached_costs_one_read_and_leaves_no_finding(world, role):
    reads = world.reads()
    iam.detach(world.account, role)
    iam.attach(world.account, role)
    world.wait(30 * MINUTE)
    assert ([each.operation for each in reads].count("GetRole"), world.findings) == (1, [])
