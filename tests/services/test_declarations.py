"""What the services declare fits together, and the docs say the same."""

import json

import pytest

from guardian import services
from guardian.model.kinds import ANY
from guardian.model.traits import Copied
from guardian.services.declare import Reference, Resource, Service
from guardian.services.registry import Services, clients_of
from testkit import samples
from testkit.cases import ROOT, Case

SERVICES = services.enabled()
MACHINE = {"name": "machine", "arn": "states:{region}:{account}:stateMachine:{Name}"}
KINDS = [kind.name for kind in SERVICES.catalog.kinds]


def test_every_use_names_one_kind():
    assert len(KINDS) == len(set(KINDS))
    assert {name for kind in SERVICES.catalog.kinds for name in kind.uses} <= {*KINDS, ANY.name}


def test_every_link_that_an_event_makes_is_declared():
    """The gate and the check go by the declarations to choose what to read."""
    calls = [call for service in SERVICES for call in samples.modelled(service)]
    calls += [call for timeline in samples.timelines() for call in timeline]
    kind_of = SERVICES.catalog.kind
    undeclared = {
        (kind_of(fact.resource).name, fact.says.slot, kind_of(ref.arn).name)
        for call in calls
        for fact in SERVICES.interpret(call, 0).facts
        for ref in getattr(fact.says, "refs", None) or ()
        if not ref.only and kind_of(fact.resource).reference(fact.says.slot, kind_of(ref.arn)) is None
    }
    assert undeclared == set()


def test_every_reference_can_be_reached_from_something_live():
    """Without `workload=True`, a new kind would use nothing, and no harm to it would ever be found."""
    kinds = SERVICES.catalog.kinds
    used = {name for kind in kinds for name in kind.uses if name != kind.name}
    assert [kind.name for kind in kinds if kind.uses and not (kind.can_be_live or kind.name in used)] == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: {"traits": (Copied,)}, "must be values, such as `Copied"),
        (
            lambda: {"arn": "arn:aws:states:{region}:{account}:stateMachine:{Name}"},
            "Write the `arn` of machine",
        ),
        (lambda: {"create": ("CreateStateMachine",)}, "as one text, separated by spaces"),
        (lambda: {"references": (Reference("RoleArn", "role"),)}, "must lead to a kind"),
    ],
)
def test_a_mistake_in_a_declaration_is_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Resource(**MACHINE | mistake())


def test_a_service_takes_the_sdks_name_from_its_resources():
    [service] = Services([Service(name="states", kinds=(Resource(**MACHINE, client="stepfunctions"),))])
    assert (service.source, clients_of(service)) == ("states", ["stepfunctions"])


@pytest.mark.parametrize("service", list(SERVICES), ids=lambda service: service.name)
def test_the_gate_judges_only_calls_that_have_a_meaning(service):
    assert service.dangerous | service.foresee.keys() <= service.calls.keys()


@pytest.fixture(scope="module")
def every_case(tmp_path_factory):
    """One log, with each case in an account of its own, and what it shows with every service on."""
    lines, expected = [], []
    for number, folder in enumerate(sorted(ROOT.glob("*/*"))):
        case, account = Case(folder), f"{number:012}"
        moved = json.dumps([case.events, case.expected]).replace("111122223333", account)
        # An AMI's ARN has no account.
        events, findings = json.loads(moved.replace("ami-0", f"ami-{number:02}"))
        lines += map(json.dumps, events)
        expected += findings
    path = tmp_path_factory.mktemp("cases") / "events.jsonl"
    path.write_text("\n".join(_with_own_id(number, line) for number, line in enumerate(lines)))
    return path, expected


def _with_own_id(number, line):
    event = json.loads(line) | {"id": f"event-{number}"}
    if "eventID" in event["detail"]:
        event["detail"]["eventID"] = f"call-{number}"
    return json.dumps(event)


_LEADS_TO = {
    "ec2": {"iam"},
    "sts": {"iam"},
    "ecr": {"ecs", "lambda"},
    "dynamodb": {"lambda"},
    "application-autoscaling": {"ecs"},
}
"""The services whose resources are reached, or shown to be live, only through another's."""


@pytest.mark.parametrize("off", [service.name for service in SERVICES])
@pytest.mark.slow
def test_a_service_that_is_off_breaks_no_other(guardian, tmp_path, monkeypatch, every_case, off):
    path, expected = every_case
    (tmp_path / "guardian.toml").write_text(f"[services]\n{off} = false\n")
    monkeypatch.setenv("GUARDIAN_CONFIG", str(tmp_path / "guardian.toml"))
    result = guardian("replay", path, "--format", "json")
    assert (result.status, result.err) == (0, "")

    def service_of(arn):
        return arn.split(":")[2]

    found = {(each["rule"], each["account"]) for each in json.loads(result.out)["findings"]}
    assert not any(service_of(each["resource"]) == off for each in json.loads(result.out)["findings"])
    for finding in expected:
        arns = [finding["resource"], *finding["affected"]]
        if not {off, *_LEADS_TO.get(off, ())} & set(map(service_of, arns)):
            accounts = [arn.split(":")[4] for arn in arns]  # API Gateway's ARN names none.
            assert (finding["rule"], next(filter(None, reversed(accounts)))) in found
