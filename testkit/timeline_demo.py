"""The timelines that `guardian demo` plays. Write them with `python -m testkit.timeline_demo`."""

from guardian.demo import STORIES
from guardian.model.times import DAY, HOUR, MINUTE
from testkit.timeline import Timeline


def _endpoint(t):
    t.create_model("ranker-v1")
    t.create_config("ranker-v1", "ranker-v1")
    t.create_endpoint("ranker", "ranker-v1")
    t.after(5 * MINUTE).endpoint_is("ranker", "IN_SERVICE", "ranker-v1")
    t.after(DAY)


def _update_endpoint(t, ends_on):
    t.create_model("ranker-v2")
    t.create_config("ranker-v2", "ranker-v2")
    t.update_endpoint("ranker", "ranker-v2")
    t.endpoint_is("ranker", "UPDATING", "ranker-v1")
    t.after(8 * MINUTE).endpoint_is("ranker", "IN_SERVICE", ends_on)


def config_deleted(t):
    _endpoint(t)
    t.delete_config("ranker-v1")
    t.create_config("ranker-v2", "ranker-v1", size="ml.g5.xlarge")
    t.config_is_missing("ranker-v1").update_endpoint("ranker", "ranker-v2")


def silent_rollback(t):
    _endpoint(t)
    _update_endpoint(t, ends_on="ranker-v1")


def role_deleted(t):
    t.create_role("orders-v1", "orders")
    t.create_function("orders", "orders-v1")
    t.after(DAY).create_role("orders-v2", "orders")
    t.detach("orders-v1", "orders")
    t.delete_role("orders-v1")
    t.refused(
        "InvalidParameterValueException", "The role defined for the function cannot be assumed by Lambda."
    )
    t.update_function("orders", "orders-v2")


def concurrency_left(t):
    t.create_function("checkout", "checkout", publish=1)
    t.put_concurrency("checkout", 1)
    t.after(DAY).update_function("checkout", MemorySize=1024)
    t.publish("checkout", 2)


def stale_release(t):
    t.running_cluster("1.32").upgrade_cluster("1.33")
    t.after(15 * MINUTE).release_is_invalid("1.32.3-20250519")
    t.upgrade_nodes("general", "1.33", "1.32.3-20250519")


def healthy(t):
    _endpoint(t)
    _update_endpoint(t, ends_on="ranker-v2")
    t.delete_config("ranker-v1")
    t.delete_model("ranker-v1")


def text_of(story):
    t = Timeline()
    globals()[story.name](t)
    t.idle(HOUR)
    return "".join(f"{line}\n" for line in t.lines())


if __name__ == "__main__":
    for story in STORIES:
        story.path.write_text(text_of(story))
