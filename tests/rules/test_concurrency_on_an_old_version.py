import pytest

from guardian.model.times import HOUR


@pytest.mark.parametrize(("version", "found"), [(1, [("left-behind", "info")]), (2, [])])
def test_concurrency_that_is_put_on_an_old_unrouted_version_is_worth_knowing(t, judge, version, found):
    t.running_function(publish=1).update_code("api", publish=2)
    t.create_alias("api", "live", 2)
    t.after(HOUR).put_concurrency("api", version)
    assert [(each["rule"], each["severity"]) for each in judge(t).findings] == found
