"""A harm to what the first sweep has not reached asks that sweep for its users."""

import pytest

from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.store import sweeps
from tests.simulation.services import iam


@pytest.mark.parametrize(
    ("change", "is_wanted"), [(iam.detach, True), (iam.delete_role, True), (iam.attach, False)]
)
def test_a_role_that_was_never_read_is_asked_about_if_it_loses_anything(world, held_back, change, is_wanted):
    made = []
    held_back(lambda: made.append(iam.create_role(world.account, "old")))
    world.store.write([sweeps.row_of(sweeps.SweepStatus(last_started=world.now, under_way=True))])
    keys = ingest(world.engine, held_back(lambda: change(world.account, *made)))
    judge_due(world.engine)
    assert sweeps.wanted(world.store) == (keys if is_wanted else set())
