"""What the watch, `scan`, `uses` and the check make of an environment, and that no value gets out."""

import json
import logging
import time

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.schedule import judge_due
from guardian.model.errors import AwsError
from guardian.model.times import DAY, MINUTE
from guardian.store import findings
from guardian.store.sqlite import SqliteStore
from guardian.trail.records import parse_event
from testkit import containers, data_stores, environments, serverless, triggers
from testkit.checked_log import CheckedLog
from testkit.emulator import create_role
from testkit.environments import leaks
from testkit.plans import Plan, arn, function
from testkit.recorded.sqs import queue_url
from testkit.verdicts import harms

TABLE = arn("dynamodb", "table/orders")


class Watch:
    """The deployed engine on the emulator's account. It hears of each call, and its clock can be run on."""

    def __init__(self, aws, path):
        self.aws, self.heard, self.log = aws, 0, CheckedLog()
        self.now = time.time()
        self.engine = Engine(
            store=SqliteStore(path),
            services=services.enabled(),
            clock=lambda: self.now,
            aws=BotoAws(),
            retention=DAY,
            route=lambda _: ["sns"],
        )

    def run(self, lost=()):
        for call in self.aws.calls[self.heard :]:
            if not (call.error or call.operation.startswith(("Get", "List", "Describe", *lost))):
                self.log.now = self.now
                self.log.after(0).call(call.service, call.operation, call.params)
                ingest(self.engine, [parse_event(self.log.events[-1])])
        end = self.now + 3 * MINUTE
        while self.now < end:
            progress = judge_due(self.engine)
            assert not progress.faults
            self.now = max(self.now, min(progress.next_due, end))
        self.heard = len(self.aws.calls)
        found = (each.finding for each in findings.everything(self.engine.store))
        return [(it.resource, it.severity, it.status, it.affected) for it in found if it.severity != "info"]


@pytest.fixture
def watch(shimmed, tmp_path):
    return Watch(shimmed, tmp_path / "table")


def set_variables(aws, **variables):
    aws.client("lambda").update_function_configuration(
        FunctionName="api", Environment={"Variables": variables}
    )


@pytest.mark.parametrize(("is_busy", "severity"), [(False, "warning"), (True, "critical")])
def test_the_watch_alerts_and_keeps_no_value(watch, shimmed, moto, tmp_path, caplog, is_busy, severity):
    caplog.set_level(logging.DEBUG, logger="guardian")
    queue, url = containers.queue(shimmed, "jobs")
    users = (
        environments.function(shimmed, "api", JOBS=queue_url("jobs")),
        environments.service(shimmed, "web", JOBS="jobs"),
    )
    assert watch.run() == []
    data_stores.put_metric(moto, "SQS/NumberOfMessagesSent", int(is_busy), QueueName="jobs")
    shimmed.client("sqs").delete_queue(QueueUrl=url)
    assert watch.run() == [(queue, severity, "open", tuple(sorted(users)))]
    stored = "".join(file.read_bytes().decode("latin-1") for file in tmp_path.glob("table*"))
    assert "outbox#sns" in stored
    assert queue in caplog.text + "".join(str(vars(each)) for each in caplog.records)
    assert leaks(stored + "".join(str(vars(each)) for each in caplog.records)) == []


@pytest.mark.parametrize("lost", [(), ("UpdateFunctionConfiguration",)])
def test_a_deploy_that_also_drops_the_mention_does_not_alert(watch, shimmed, lost):
    data_stores.create_table(shimmed, days_old=0)
    environments.function(shimmed, "api", TABLE="orders")
    watch.run()
    assert [use.target for use in watch.engine.graph().references_to(TABLE)] == [TABLE]
    shimmed.client("dynamodb").delete_table(TableName="orders")
    set_variables(shimmed, TABLE="orders-v2")
    assert watch.run(lost) == []


def test_a_finding_is_resolved_once_the_environment_moves_on(watch, shimmed):
    topic = triggers.topic(shimmed, "news")
    user = environments.function(shimmed, "api", CONFIG=json.dumps({"topic": topic}))
    watch.run()
    shimmed.client("sns").delete_topic(TopicArn=topic)
    assert watch.run() == [(topic, "warning", "open", (user,))]
    set_variables(shimmed, CONFIG="{}")
    assert watch.run() == [(topic, "warning", "resolved", (user,))]


@pytest.mark.parametrize(
    ("value", "is_found"), [("files", True), ("s3://files/in", True), ("files-v2", False)]
)
def test_the_watch_follows_a_bucket_that_an_environment_names(watch, shimmed, value, is_found):
    bucket = serverless.bucket(shimmed, "files")
    user = environments.function(shimmed, "api", FILES=value)
    assert watch.run() == []
    shimmed.client("s3").delete_bucket(Bucket="files")
    assert watch.run() == [(bucket, "warning", "open", (user,))] * is_found


def test_a_second_scan_finds_what_was_named_and_has_gone(guardian, shimmed, tmp_path):
    data_stores.create_table(shimmed, days_old=0)
    parameter, token = (triggers.parameter(shimmed, name) for name in ("/shop/url", "/shop/token"))
    data_stores.create_table(shimmed, "twin", days_old=0)
    containers.queue(shimmed, "twin")
    user = environments.function(shimmed, "api", TABLE="orders", URL="/shop/url", STAGE="twin")
    environments.service(shimmed, "web", [token], TOKEN_NAME="/shop/token")
    scan = ("scan", "--format", "json", "--db", tmp_path / "db")
    assert harms(guardian(*scan)) == []
    for name in ("orders", "twin"):
        shimmed.client("dynamodb").delete_table(TableName=name)
    shimmed.client("ssm").delete_parameters(Names=["/shop/url", "/shop/token"])
    result = guardian(*scan)
    found = {each["resource"]: each for each in harms(result)}
    assert found.keys() == {TABLE, parameter, token}
    assert (found[TABLE]["severity"], found[TABLE]["affected"]) == ("warning", [user])
    assert "environment" not in found[token]["impact"], "the declared reference has the say"
    stored = "".join(file.read_bytes().decode("latin-1") for file in tmp_path.glob("db*"))
    assert leaks(result.out + stored) == []


def test_uses_names_the_workloads_that_mention_a_resource_of_any_type(guardian, shimmed):
    stream = arn("kinesis", "stream/clicks")
    users = (
        environments.function(shimmed, "api", OUT=stream),
        environments.service(shimmed, "web", IN="clicks"),
    )
    environments.function(shimmed, "other", OUT=f"{stream}-v2")
    result = guardian("uses", stream, "--format", "json")
    assert sorted(each["workload"] for each in json.loads(result.out)["users"]) == sorted(users)
    assert leaks(result.out + result.err) == []


@pytest.mark.parametrize("is_updated", [False, True])
def test_the_check_finds_a_mention_outside_its_plan(guardian, shimmed, tmp_path, is_updated):
    host = "cache.ab12cd.0001.euw1.cache.amazonaws.com"
    cache = {
        "arn": arn("elasticache", "replicationgroup:cache"),
        "id": "cache",
        "primary_endpoint_address": host,
    }
    user = environments.function(shimmed, "api", REDIS=f"redis://:planted-key@{host}:6379")
    plan = Plan().delete("aws_elasticache_replication_group.cache", cache)
    if is_updated:
        before = function("api", "api", environment=[{"variables": {"REDIS": host}}])
        plan.update("aws_lambda_function.api", before, {"environment": []})
    shimmed.calls.clear()
    result = guardian("check", plan.write(tmp_path / "plan.json"), "--format", "json")
    found = [(it["resource"], it["severity"], it["affected"]) for it in json.loads(result.out)["findings"]]
    assert found == [(cache["arn"], "warning", [user])] * (not is_updated)
    assert {call.operation for call in shimmed.calls} <= {
        "GetCallerIdentity",
        "ListStateMachines",
        "ListFunctions",
        "ListClusters",
    }
    assert leaks(result.out + result.err) == []


def test_one_denied_list_hides_nothing_that_another_shows(guardian, shimmed, tmp_path, monkeypatch):
    stream, send = arn("kinesis", "stream/clicks"), BotoAws.call
    user = environments.function(shimmed, "api", OUT=stream)

    def denying(aws, service, region, operation, /, **params):
        if operation == "ListStateMachines":
            raise AwsError("states:ListStateMachines", "AccessDeniedException", "No.")
        return send(aws, service, region, operation, **params)

    monkeypatch.setattr(BotoAws, "call", denying)
    plan = Plan().delete("aws_kinesis_stream.clicks", {"arn": stream, "name": "clicks"})
    result = json.loads(guardian("check", plan.write(tmp_path / "plan.json"), "--format", "json").out)
    assert [each["affected"] for each in result["findings"]] == [[user]]
    assert "ListStateMachines" in str(result["summary"]["not_checked"])


def test_an_environment_that_lambda_would_not_decrypt_is_said_to_be_unsearched(
    guardian, shimmed, tmp_path, monkeypatch
):
    queue, url = containers.queue(shimmed, "jobs")
    environments.function(shimmed, "api", JOBS="jobs")
    send = BotoAws._send

    def sealing(*call):
        reply = send(*call)
        for each in reply.get("Functions", ()):
            each["Environment"] = {"Error": {"ErrorCode": "AccessDeniedException", "Message": "No."}}
        return reply

    monkeypatch.setattr(BotoAws, "_send", sealing)
    plan = Plan().delete("aws_sqs_queue.jobs", {"arn": queue, "id": url, "url": url, "name": "jobs"})
    for command in (("check", plan.write(tmp_path / "plan.json")), ("uses", queue)):
        said = guardian(*command, "--format", "json").out
        assert said.count("not searched: 1 environment, such as that of function api") == 1


def test_only_aws_s_spelling_of_an_arn_is_kept(watch, shimmed, tmp_path):
    role = create_role(shimmed, "reader")
    environments.function(shimmed, "api", ROLE=role.replace("role/", "role/planted-path/"))
    watch.run(lost=("CreateRole", "Attach", "Put"))
    assert [call.params["RoleName"] for call in shimmed.calls if call.operation == "GetRole"].count("reader")
    assert leaks("".join(file.read_bytes().decode("latin-1") for file in tmp_path.glob("table*"))) == []


def test_a_service_that_rolls_on_to_another_queue_does_not_alert(watch, shimmed):
    (old, url), _ = (containers.queue(shimmed, name) for name in ("jobs", "jobs-v2"))
    user = environments.service(shimmed, "web", JOBS=queue_url("jobs"))
    watch.run()
    assert [use.workload for use in watch.engine.graph().references_to(old)] == [user]
    shimmed.client("sqs").delete_queue(QueueUrl=url)
    definition = environments.task_definition(shimmed, "web", JOBS=queue_url("jobs-v2"))
    shimmed.client("ecs").update_service(cluster="web", service="web", taskDefinition=definition)
    assert watch.run() == []
