"""A first sweep that takes hours must not keep what it has found, or that it is unfinished, to itself."""

import json

from guardian.model.times import MINUTE
from guardian.store import sweeps
from testkit.slack import Slack
from tests.alerts.world import World, finding


def test_one_digest_goes_after_half_an_hour_and_says_how_far_the_sweep_is():
    with Slack() as slack:
        world = World(slack, "webhook")
        world.store.write([sweeps.row_of(sweeps.SweepStatus(last_started=world.now, done=900, found=4000))])
        for name in ("a", "b", "c"):
            world.queue(finding(name, preexisting=True))
            world.wait(20 * MINUTE)
        (digest,) = world.topic.bodies
        assert [each["id"] for each in digest["findings"]] == ["id-a", "id-b"]
        assert "900 of the 4,000" in digest["summary"]["unfinished"]
        assert "900 of the 4,000" in json.dumps(slack.posts)
        world.finish_first_sweep()
        world.run()
    assert [each["id"] for each in world.topic.bodies[1]["findings"]] == ["id-c"]
    assert "unfinished" not in world.topic.bodies[1]["summary"]
