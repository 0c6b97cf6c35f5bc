"""A sweep spreads its reads over the quotas, and hurries to the users of what has just been harmed."""

from guardian.services import enabled
from guardian.sweep.agenda import Agenda, Visit


def function(name, region="eu-west-1", role="other"):
    return Visit(f"arn:aws:lambda:{region}:111122223333:function:{name}", shows=(role,))


def order(agenda):
    return "".join(agenda.work_items[each].arn[-1] for each in iter(lambda: agenda.take(0), None))


def test_regions_take_turns():
    visits = [function("a"), function("b"), function("x", "us-east-1"), function("y", "us-east-1")]
    assert order(Agenda(enabled().catalog, visits)) == "axby"


def test_one_user_of_each_wanted_target_is_read_first_and_only_once():
    shared = [function(name, role="shared") for name in "bcd"]
    agenda = Agenda(enabled().catalog, [function("a"), *shared, function("e", role="own")])
    agenda.hurry(["shared", "own", "unlisted"])
    assert order(agenda) == "becda"
