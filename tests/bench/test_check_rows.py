import pytest

from bench import check

pytestmark = pytest.mark.slow


def test_each_copy_of_the_repeated_plan_has_its_finding():
    repeated, deleting = check.growth(resources=50, runs=1)
    assert "50 resources, with 10 findings" in repeated.what
    assert "50 resources, of which 20 go, with 20 findings" in deleting.what
