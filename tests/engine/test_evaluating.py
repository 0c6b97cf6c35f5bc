"""Facts laid over a base graph give findings, with nothing stored."""

import pytest
from msgspec.structs import replace

from guardian import services
from guardian.engine import unrecorded
from guardian.engine.evaluation import STEP, conclusions, empty_graph, evaluate
from guardian.engine.observe import can_read
from guardian.model.facts import Exists, Fact, Gone, Ref, Set, Source
from guardian.model.placeholders import placeholder, spelled_out
from tests.simulation.services import iam
from tests.simulation.services.lambda_ import Function

ROLE = "arn:aws:iam::111122223333:role/orders"
FUNCTION = "arn:aws:lambda:eu-west-1:111122223333:function:"
NOW = 1_800_000_000


def step(arn, *statements):
    return [Fact(arn, 0, says, Source(f"{arn} {statements}", "Plan")) for says in statements]


def runs_as(role):
    return Set("config", role, (Ref(role),))


def foreseen(base, *steps, now=NOW):
    facts = [replace(fact, at=now + number * STEP) for number, facts in enumerate(steps) for fact in facts]
    return conclusions(evaluate(base, facts, now=facts[-1].at), facts)


def test_a_user_that_the_facts_create_suffers_from_a_later_delete():
    created = step(FUNCTION + "orders", Exists(created=True), runs_as(ROLE))
    (harm,) = foreseen(empty_graph(services.enabled().catalog), created, step(ROLE, Gone()))
    assert harm.is_open_harm
    assert (harm.finding.rule, harm.finding.affected) == ("deleted-in-use", (FUNCTION + "orders",))


def test_the_order_of_the_steps_decides_whether_there_is_a_gap(world):
    role = iam.create_role(world.account, "old")
    function = Function(world.account, "api", role)
    world.wait(60)
    rows = world.rows(role)
    delete, move = step(role, Gone()), step(function.arn, runs_as(ROLE))

    assert foreseen(world.engine.graph(), move, delete, now=world.now) == []
    (gap,) = foreseen(world.engine.graph(), delete, move, now=world.now)
    assert (gap.is_open_harm, gap.episode.is_near_miss, gap.finding.severity) == (False, True, "info")
    assert world.rows(role) == rows


def test_what_was_wrong_before_the_facts_is_not_laid_to_them(world):
    role = iam.create_role(world.account, "old")
    function = Function(world.account, "api", role)
    iam.delete_role(world.account, role)
    world.wait(600)
    assert foreseen(world.engine.graph(), step(function.arn, Set("other", "x")), now=world.now) == []


def test_a_placeholder_is_judged_like_any_name_is_never_read_and_is_shown_as_its_address(world):
    address = 'aws_lambda_function.worker["a"]'
    unknown = FUNCTION + placeholder(address)
    created = step(unknown, Exists(created=True), runs_as(ROLE))
    (harm,) = foreseen(world.engine.graph(), created, step(ROLE, Gone()))
    (finding,) = spelled_out([harm.finding], [address])
    assert finding.affected == (f"{FUNCTION}({address})",)
    assert f"function ({address}) still uses it" in finding.title
    ours = f"arn:aws:iam::{world.engine.aws.account}:role/"
    assert (can_read(world.engine, ours + "x"), can_read(world.engine, ours + placeholder("x"))) == (
        True,
        False,
    )


@pytest.mark.parametrize("stage", ["watched_by", "rules.episodes"])
def test_a_resource_that_cannot_be_evaluated_is_named_and_holds_up_no_other(monkeypatch, stage):
    def fail_on_one(context):
        if context.key == FUNCTION + "bad":
            raise ValueError("poison")
        return set()

    monkeypatch.setattr(f"guardian.engine.evaluation.{stage}", fail_on_one)
    facts = [*step(FUNCTION + "bad", Exists(created=True)), *step(FUNCTION + "good", Exists(created=True))]
    faults, base = {}, empty_graph(services.enabled().catalog)
    evaluated = [each.context.key for each in evaluate(base, facts, now=NOW, on_fault=faults.__setitem__)]
    assert (list(faults), evaluated[-1]) == ([FUNCTION + "bad"], FUNCTION + "good")


def test_a_replay_names_a_resource_whose_finding_cannot_be_worded(world, held_back, monkeypatch):
    def deploy():
        Function(world.account, "orders", iam.create_role(world.account, "orders"))
        world.wait(60)
        iam.delete_role(world.account, ROLE)

    calls = held_back(deploy)
    monkeypatch.setattr("guardian.engine.wording.describe", lambda *_, **__: 1 / 0)
    result = unrecorded.replay(services.enabled(), calls, last=world.now + 600, settling=60)
    assert [problem.partition(": Zero")[0] for problem in result.problems] == [f"{ROLE} could not be judged"]
