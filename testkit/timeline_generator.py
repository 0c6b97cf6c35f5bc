"""Random deploys over a few shared names, so that they collide often."""

import random

from guardian.model.times import DAY, HOUR, MINUTE
from testkit.timeline import Timeline

_GAPS = (0, 0, 0, 1, 2, 30, 60, 61, 10 * MINUTE, 15 * MINUTE, HOUR, 7 * HOUR, DAY)


def _functions(t, pick):
    t.running_function(environment=pick([True, False]), publish=1)
    versions = [1]

    def role():
        return pick(["old", "new"])

    def publish():
        versions.append(len(versions) + 1)
        t.publish("api", versions[-1])

    return [
        publish,
        lambda: (publish(), t.update_alias("api", "live", versions[-1])),
        lambda: (publish(), t.update_alias("api", "live", versions[-1])),
        lambda: t.update_alias("api", "live", pick(versions), pick([{}, {str(versions[-1]): 0.1}])),
        lambda: t.put_concurrency("api", pick([*versions, "live"])),
        lambda: t.delete_concurrency("api", pick([*versions, "live"])),
        lambda: t.refused("InvalidParameterValueException").put_concurrency("api", "$LATEST"),
        lambda: t.update_function("api", role()),
        lambda: t.refused("InvalidParameterValueException").update_function("api", role()),
        lambda: (t.delete_function("api"), t.create_function("api", role())),
        lambda: t.attach(role(), pick(["logs", "queue"])),
        lambda: t.detach(role(), pick(["logs", "queue"])),
        lambda: t.delete_role(role()),
        lambda: t.create_role(role(), "logs"),
    ]


def _endpoints(t, pick):
    t.running_endpoint(state_events=pick([True, False]))

    def config():
        return pick(["c1", "c2"])

    def model():
        return pick(["m1", "m2"])

    return [
        lambda: t.update_endpoint("ranker", config()),
        lambda: t.endpoint_is("ranker", pick(["IN_SERVICE", "IN_SERVICE", "UPDATING", "FAILED"]), config()),
        lambda: t.config_is_missing(config()).update_endpoint("ranker", "c3"),
        lambda: t.delete_config(config()),
        lambda: t.create_config(config(), model()),
        lambda: t.delete_model(model()),
        lambda: t.create_model(model(), data=pick(["a", None])),
        lambda: t.delete_role("serving"),
        lambda: (t.delete_endpoint("ranker"), t.create_endpoint("ranker", config())),
    ]


def _clusters(t, pick):
    t.running_cluster("1.30")

    def version():
        return pick(["1.30", "1.31", "1.33"])

    def role():
        return pick(["eks-cluster", "eks-nodes"])

    return [
        lambda: t.upgrade_cluster(version()),
        lambda: t.upgrade_nodes("general", version(), f"{version()}.0-20260210"),
        lambda: t.release_is_invalid("1.30.3-20250519").upgrade_nodes("general", "1.33", "1.30.3-20250519"),
        lambda: t.detach(role(), pick(["cluster", "worker"])),
        lambda: t.delete_role(role()),
        lambda: t.create_role(role(), "worker"),
        lambda: t.delete_nodes("general"),
        lambda: t.create_nodes("general", "1.30", "1.30.3-20250519"),
        t.delete_cluster,
    ]


def generate(seed):
    chance, t = random.Random(seed), Timeline()
    steps = chance.choice([_functions, _functions, _endpoints, _clusters])(t, chance.choice)
    if chance.random() < 0.2:
        t.forget()
    for _ in range(chance.randint(5, 25)):
        t.session = chance.choice(["run-1", "run-1", "run-2"])
        t.after(chance.choice(_GAPS))
        chance.choice(steps)()
    return t
