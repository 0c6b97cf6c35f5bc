import pytest

from bench import check

pytestmark = pytest.mark.slow


def test_each_copy_of_the_repeated_plan_has_its_finding():
    (figure,) = check.growth(resources=50, runs=1)
    assert "50 resources, with 10 findings" in figure.what
