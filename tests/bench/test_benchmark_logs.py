import pytest

from guardian.trail.files import read_paths
from guardian.trail.trail import Scope
from testkit.trails import baseline, write_logs

pytestmark = pytest.mark.slow


def test_the_generated_logs_are_repeatable_and_both_readers_count_them_alike(tmp_path):
    first, second = (write_logs(tmp_path / name, 1000, 3) for name in "ab")
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    trail = read_paths([str(tmp_path / "a")], Scope(frozenset({("iam", "CreateRole")})))
    assert (trail.records, trail.files, trail.problems) == (baseline(tmp_path / "a"), 3, ())
    assert trail.records == 1000
    assert trail.calls
