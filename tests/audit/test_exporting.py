"""`guardian export` gives a file that replays to the same verdict, and that holds nothing of the account."""

import json
import re
from functools import partial
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect

from guardian import services
from guardian.audit import exporting
from guardian.audit.disguise import Disguise
from guardian.model.commands import ApiCall
from guardian.model.facts import Fact, Seen, Set, Source, Statement
from guardian.model.findings import Status
from guardian.store import findings
from testkit.account_log import QUEUE, QUEUE_URL, AccountLog
from testkit.cases import CASES
from testkit.container_log import arn
from testkit.policies import allow, document
from tests.simulation.world import World

KEPT = sorted((Path(__file__).parents[1] / "exports").glob("*.json"))
ROLE = "arn:aws:iam::111122223333:role/orders-v1"
FUNCTION = "arn:aws:lambda:eu-west-1:111122223333:function:orders"


def shape(finding):
    return finding["rule"], finding["severity"], finding["status"], len(finding["affected"])


@pytest.fixture
def exported(guardian, replayed, tmp_path):
    db, (finding,) = replayed("role-deleted-update-fails")
    assert guardian("export", finding["id"][:6], "--db", db, "-o", tmp_path / "case.json").status == 0
    return tmp_path / "case.json"


@pytest.mark.parametrize("case", [case for case in CASES if case.expected], ids=str)
def test_every_sample_finding_replays_to_the_same_verdict(case, guardian, replayed, asked, tmp_path):
    db, found = replayed(case.folder.name)
    for finding in found:
        result = guardian("export", finding["id"], "--db", db, "-o", tmp_path / "case.json")
        assert result.status == 0, result.err
        again = asked("replay", tmp_path / "case.json")["findings"]
        assert (*shape(finding), finding["opened_at"]) in [(*shape(it), it["opened_at"]) for it in again]
        assert not re.search("111122223333|orders|ranker|deployer", (tmp_path / "case.json").read_text())


def scheduled(log):
    when = {"ScheduleExpression": "at(2027-03-02T09:30:00)", "FlexibleTimeWindow": {"Mode": "OFF"}}
    log.scheduler("CreateSchedule", Name="nightly", Target={"Arn": QUEUE, "RoleArn": ROLE}, **when)
    log.wait().sqs("DeleteQueue", QueueUrl=QUEUE_URL)


def routed(log):
    api = {"ApiId": "a1b2c3d4e5"}
    call = partial(log.running_api().call, "apigatewayv2")
    uri = {"IntegrationType": "AWS_PROXY", "IntegrationUri": arn("lambda", "function:api")}
    call("CreateIntegration", api | uri, {"IntegrationId": "i1"})
    call("CreateRoute", api | {"RouteKey": "GET /", "Target": "integrations/i1"}, {"RouteId": "r1"})
    call("CreateStage", api | {"StageName": "prod", "AutoDeploy": True}, {})
    log.wait().lambda_("DeleteFunction", FunctionName="api")


def conditioned(log):
    rule, sender = arn("events", "rule/nightly"), {"Principal": {"Service": "events.amazonaws.com"}}
    log.sqs("CreateQueue", QueueName="jobs")
    log.events_("PutRule", Name="nightly", ScheduleExpression="rate(1 day)")
    log.events_("PutTargets", Rule="nightly", Targets=[{"Id": "main", "Arn": QUEUE}])
    for source in (rule, rule + "-v2"):
        statement = allow("SQS:SendMessage", Condition={"ArnEquals": {"aws:SourceArn": source}}, **sender)
        log.wait().sqs("SetQueueAttributes", QueueUrl=QUEUE_URL, Attributes={"Policy": document(statement)})


def streamed(log):
    log.running_api().make_mapping(source=arn("kinesis", "stream/clicks"))
    for action in ("kinesis:*", "ses:SendEmail"):
        log.iam("PutRolePolicy", RoleName="api", PolicyName="work", PolicyDocument=document(allow(action)))
        log.wait()


def named_by_a_common_word(log):
    log.running_service(repositoryCredentials={"credentialsParameter": "db"})
    log.secretsmanager("DeleteSecret", {"ARN": arn("secretsmanager", "secret:db-AbC123")}, SecretId="db")


def outdated(log):
    log.running_cluster("1.30")
    log.eks("CreateAddon", clusterName="prod", addonName="kube-proxy", addonVersion="v1.30.0-eksbuild.3")
    for version in ("1.31", "1.32", "1.33"):
        log.upgrade_cluster(version)


@pytest.mark.parametrize("harm", [scheduled, routed, conditioned, streamed, named_by_a_common_word, outdated])
def test_the_texts_that_rules_read_survive_the_disguise(harm, guardian, asked, tmp_path):
    harm(log := AccountLog())
    (tmp_path / "log").write_text("\n".join(log.wait().end().lines()))
    (finding,) = asked("replay", tmp_path / "log", "--db", tmp_path / "a.db")["findings"]
    result = guardian("export", finding["id"], "--db", tmp_path / "a.db", "-o", tmp_path / "case.json")
    assert (result.status, result.err, finding["status"]) == (0, "", "open")


@pytest.mark.parametrize("seed", range(20, 36))
def test_what_the_watch_confirmed_by_reads_replays_too(seed):
    world = World(seed).run()
    for record in findings.everything(world.store):
        if record.finding.status is Status.OPEN and record.finding.rule != "blind":
            made = exporting.export(world.engine, record.subject, [record.finding], with_targets=False)
            assert exporting.unreproduced(world.engine, made) == []


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_a_kept_export_gives_the_findings_that_it_lists(path, asked):
    def outcomes(listed):
        return sorted((it["resource"], *shape(it), sorted(it["affected"])) for it in listed)

    assert outcomes(asked("replay", path)["findings"]) == outcomes(json.loads(path.read_text())["findings"])


def test_a_function_brings_the_harm_of_what_it_uses(guardian, replayed, asked, tmp_path):
    db, (finding,) = replayed("role-deleted-update-fails")
    assert guardian("export", FUNCTION, "--db", db, "-o", tmp_path / "case.json").status == 0
    assert [shape(it) for it in asked("replay", tmp_path / "case.json")["findings"]] == [shape(finding)]


def test_a_resource_without_harm_brings_its_users(guardian, replayed, asked, tmp_path):
    db, _ = replayed("safe-policy-swap")
    assert guardian("export", ROLE, "--db", db, "-o", tmp_path / "case.json").status == 0
    kinds = {
        fact["resource"].split(":")[2] for fact in json.loads((tmp_path / "case.json").read_text())["facts"]
    }
    assert {"iam", "lambda"} <= kinds
    assert {it["severity"] for it in asked("replay", tmp_path / "case.json")["findings"]} == {"info"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_may_be_sorted_and_saved_again(encoding, exported, asked):
    before = asked("replay", exported)
    exported.write_text(json.dumps(json.loads(exported.read_text()), sort_keys=True), encoding)
    assert asked("replay", exported) == before


def test_bad_input_is_named(guardian, exported, replayed, tmp_path):
    db, (finding,) = replayed("role-deleted-update-fails")
    assert "Replay it alone" in guardian("replay", exported, exported).err
    assert guardian("replay", exported, "--fail-on", "critical").status == 1
    exported.write_text(exported.read_text()[:400])
    for arguments, cause in [
        (("replay", exported), "not an export that this version can read"),
        (("export", "ffff", "--db", db, "-o", exported), "There is no finding"),
        (("export", ROLE + "0", "--db", db, "-o", exported), "holds no facts"),
        (("export", finding["id"], "--db", db, "-o", db), "is the record itself"),
        (("export", finding["id"], "--db", db, "-o", tmp_path / "no" / "x.json"), "Cannot write"),
    ]:
        result = guardian(*arguments)
        assert (result.status, cause in result.err) == (2, True), result.err


PLANTED = [
    "Payroll",
    "payroll-role-key",
    "jane@payroll.example",
    "203.0.113.77",
    "444455556666",
    "зарплата",
    "arn:aws:iam::444455556666:role/payroll/role-payroll",
    "arn:aws:iam::444455556666:policy/payroll",
    "https://payroll.s3.amazonaws.com/payroll?payroll=444455556666",
    "Invalid payroll: 203.0.113.77",
]
CHOSEN_BY_GUARDIAN = {"how", "undoes", "tool"}


def filled(kind, planted, name=""):
    """A value of this type with the planted text in every field, so that a new field is tested too."""
    match kind:
        case inspect.StructType():
            return kind.cls(**{it.name: filled(it.type, planted, it.name) for it in kind.fields})
        case inspect.UnionType():
            return filled(kind.types[0], planted, name)
        case inspect.VarTupleType():
            return (filled(kind.item_type, planted),)
        case inspect.DictType():
            return {planted: planted}
        case inspect.LiteralType():
            return kind.values[0]
        case inspect.EnumType():
            return next(iter(kind.cls))
        case inspect.StrType() if name in ("slot", "about"):
            return f"grant:{planted}"
        case inspect.StrType() if name == "error":
            return f"AccessDenied: {planted}"
        case inspect.StrType():
            return "deleted" if name in CHOSEN_BY_GUARDIAN else planted
    return {inspect.BoolType: True, inspect.IntType: 1, inspect.FloatType: 1.0}[type(kind)]


@pytest.mark.parametrize("planted", PLANTED)
def test_no_planted_value_leaves(planted):
    source = filled(inspect.type_info(Source), planted)
    statement = {"Sid": planted, "Action": [planted, "payroll:Get"], "Condition": {planted: 444455556666}}
    documents = [json.dumps({"Statement": [statement]}), ApiCall("lambda", "Tag", statement).as_document()]
    statements = [filled(kind, planted) for kind in inspect.type_info(Statement).types]
    statements += [Set("access", document=each) for each in documents]
    disguise = Disguise(services.enabled())
    for says in statements:
        left = msgspec.json.encode(disguise.fact(Fact(planted, 0, says, source))).decode().lower()
        assert not re.search(r"payroll|jane|example|203|113|4444|зарплата|\\u04", left)


def test_a_name_has_one_placeholder_in_every_spelling():
    policy = json.dumps({"Statement": [{"Action": "iam:Get*", "Resource": ROLE.replace("v1", "*")}]})
    fact = Fact(ROLE, 0, Seen("grant:Orders-V1", "orders-v1", document=policy), Source("1", "LiveRead"))
    hidden = Disguise(services.enabled()).fact(fact)
    assert hidden.resource == "arn:aws:iam::900000000001:role/y00001-x0001"
    assert (hidden.says.slot, hidden.says.value) == ("grant:y00001-x0001", "y00001-x0001")
    assert json.loads(hidden.says.document)["Statement"] == [
        {"Action": "iam:Get*", "Resource": "arn:aws:iam::900000000001:role/y00001-*"}
    ]
