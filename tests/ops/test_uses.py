"""`guardian uses` tells in use, unused and unknown apart."""

import json
import time
from pathlib import Path

import pytest
from msgspec.structs import replace

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.schedule import judge_due
from guardian.store import sweeps, timers
from guardian.sweep.run import advance
from testkit import containers, triggers
from testkit.data_stores import put_metric
from testkit.emulator import ACCOUNT, REGION, create_function, create_role
from tests.sweep.account import FUNCTIONS, ROLES, SAGEMAKER, create_cluster, create_endpoint


@pytest.fixture
def db(tmp_path):
    return tmp_path / "scan.db"


def ask(guardian, *arguments):
    result = guardian("uses", "--format", "json", *arguments)
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_a_scans_record_answers(guardian, shimmed, moto, db):
    create_endpoint(moto)
    guardian("scan", "--db", db)
    path = [SAGEMAKER + name for name in ("endpoint/ranker", "endpoint-config/old", "model/m")]
    answer = ask(guardian, ROLES + "Serving", "--db", db)
    assert (answer["status"], answer["exists"], answer["gaps"]) == ("in-use", True, [])
    assert answer["users"] == [{"workload": path[0], "path": [*path, ROLES + "serving"]}]
    assert guardian("uses", ROLES + "serving", "--db", db).out.splitlines() == [
        "In use: 1 workload depends on role serving.",
        f"  {path[0]}",
        "    endpoint ranker -> endpoint config old -> model m -> role serving",
    ]
    spare = guardian("uses", SAGEMAKER + "endpoint-config/new", "--db", db).out
    assert spare.startswith("Unused: no workload in eu-west-1 depends on endpoint config new")
    for arn, gap in [
        ("arn:aws:glacier:eu-west-1:111122223333:vaults/old", "does not follow"),
        ("arn:aws:iam::999999999999:role/serving", "belongs to account 999999999999"),
        (path[2].replace(REGION, "us-west-2"), "us-west-2 was not swept"),
    ]:
        answer = ask(guardian, arn, "--db", db)
        assert (answer["status"], gap in answer["gaps"][0]) == ("unknown", True)


def test_a_failed_read_makes_unknown_only_what_it_could_have_shown(guardian, shimmed, moto, db):
    create_endpoint(moto)
    shimmed.deny("eks:ListClusters")
    guardian("scan", "--db", db)
    role = guardian("uses", ROLES + "spare", "--db", db).out
    assert role.startswith("Unknown: ")
    assert "eks:ListClusters" in role
    assert ask(guardian, SAGEMAKER + "endpoint-config/new", "--db", db)["status"] == "unused"


def test_a_service_that_was_switched_off_makes_it_unknown(guardian, shimmed, db, tmp_path):
    config = tmp_path / "guardian.toml"
    config.write_text("[services]\nlambda = false\n")
    guardian("--config", config, "scan", "--db", db)
    answer = ask(guardian, ROLES + "spare", "--db", db)
    assert (answer["status"], "function" in answer["gaps"][0]) == ("unknown", True)


def test_a_replay_never_shows_that_something_is_unused(guardian, db):
    guardian("replay", Path(__file__).parents[1] / "cases/core/safe-policy-swap/events.jsonl", "--db", db)
    assert ask(guardian, ROLES + "spare", "--db", db)["status"] == "unknown"


def test_the_deployed_table_answers_once_its_sweep_is_judged(guardian, shimmed, moto, table):
    create_function(moto, "orders")
    create_role(moto, "spare")
    engine = Engine(store=table, services=services.enabled(), clock=time.time, aws=BotoAws())
    assert advance(engine, [REGION], every=3600, until=time.time() + 60).finished
    assert ask(guardian, ROLES + "orders")["status"] == "unknown"
    judge_due(engine)
    table.write([sweeps.row_of(replace(sweeps.status(table), first_judged=time.time()))])
    assert [user["workload"] for user in ask(guardian, ROLES + "orders")["users"]] == [FUNCTIONS + "orders"]
    assert ask(guardian, ROLES + "spare")["status"] == "unused"
    table.write([timers.row(FUNCTIONS + "late", time.time() - 600)])
    assert ask(guardian, ROLES + "spare")["status"] == "unknown"


@pytest.fixture(params=["a scan's record", "live reads"])
def source(request, guardian, db):
    """Call it once the account is set up. It gives the options that choose where the answer comes from."""

    def options():
        if request.param == "live reads":
            return ()
        guardian("scan", "--db", db)
        return "--db", db

    return options


def test_unused_needs_the_thing_to_exist_and_says_what_was_looked_for(guardian, shimmed, moto, source):
    create_function(moto, "orders")
    create_role(moto, "spare")
    create_cluster(moto)
    options = source()
    assert [user["workload"] for user in ask(guardian, "role/orders", *options)["users"]] == [
        FUNCTIONS + "orders"
    ]
    spare = guardian("uses", "spare", *options).out.splitlines()
    assert spare[0].startswith("Unused: no workload in eu-west-1 depends on role spare")
    assert {"function", "node group"} <= set(spare[1].removeprefix("Looked for: ").rstrip(".").split(", "))
    mistyped = ask(guardian, ROLES + "odrers", *options)
    assert (mistyped["status"], mistyped["exists"]) == ("unknown", False)
    assert guardian("uses", ROLES + "odrers", *options).out.startswith("Not found: there is no role odrers")
    unfollowed = ask(guardian, "general", *options)
    assert (unfollowed["status"], "does not follow what uses" in unfollowed["gaps"][0]) == ("unknown", True)
    several = guardian("uses", "orders", *options)
    assert (several.status, several.err.split()[-2:]) == (2, [ROLES + "orders", FUNCTIONS + "orders"])
    nameless = guardian("uses", "odrers", *options)
    assert (nameless.status, "'odrers' is not an ARN" in nameless.err) == (2, True)


def test_a_resource_whose_existence_cannot_be_read_is_not_called_unused(guardian, shimmed, moto, source):
    create_role(moto, "spare")
    options = source()
    shimmed.deny("iam:GetRole")
    answer = ask(guardian, ROLES + "spare", *options)
    assert (answer["status"], "iam:GetRole" in answer["gaps"][0]) == ("unknown", True)


def test_a_repository_is_in_use_while_any_of_its_images_is(guardian, shimmed, moto, source):
    ecr, uri = moto.client("ecr"), f"{ACCOUNT}.dkr.ecr.{REGION}.amazonaws.com/web"
    for name in ("web", "spare"):
        ecr.create_repository(repositoryName=name)
    for name in ("orders", "billing"):
        manifest = {
            "schemaVersion": 2,
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "name": name,
        }
        image = ecr.put_image(repositoryName="web", imageTag=name, imageManifest=json.dumps(manifest))
        code, role = (
            {"ImageUri": f"{uri}@{image['image']['imageId']['imageDigest']}"},
            create_role(moto, name),
        )
        moto.client("lambda").create_function(FunctionName=name, Role=role, PackageType="Image", Code=code)
    options = source()
    for typed in ("web", uri):
        users = {user["workload"] for user in ask(guardian, typed, *options)["users"]}
        assert users == {FUNCTIONS + "orders", FUNCTIONS + "billing"}
    by_tag = ask(guardian, f"{uri}:orders", *options)
    assert [user["workload"] for user in by_tag["users"]] == [FUNCTIONS + "orders"]
    assert ask(guardian, "repository/spare", *options)["status"] == "unused"


def test_a_topic_that_sends_to_a_queue_and_a_role_that_trusts_another_are_users(guardian, shimmed, db):
    topic, (queue, _) = triggers.topic(shimmed, "orders"), containers.queue(shimmed, "jobs")
    shimmed.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue)
    caller = create_role(shimmed, "caller")
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": caller}}
    shimmed.client("iam").create_role(
        RoleName="app", AssumeRolePolicyDocument=json.dumps({"Statement": [statement]})
    )
    guardian("scan", "--db", db)
    assert ask(guardian, queue, "--db", db)["users"][0]["workload"].startswith(topic)
    assert ask(guardian, caller, "--db", db)["users"][0]["workload"] == ROLES + "app"


def test_a_deleted_role_is_found_by_its_name_while_a_function_runs_as_it(guardian, shimmed, moto):
    create_function(moto, "orders", create_role(moto, "orders-v1"))
    moto.client("iam").delete_role(RoleName="orders-v1")
    for typed in ("role/orders-v1", "orders-v1"):
        answer = ask(guardian, typed)
        assert (answer["exists"], answer["users"][0]["workload"]) == (False, FUNCTIONS + "orders")


def test_a_busy_resource_is_not_called_unused(guardian, shimmed):
    queue, _ = containers.queue(shimmed, "jobs")
    idle = ask(guardian, queue)
    assert (idle["status"], idle["traffic"]) == ("unused", "It shows no traffic in the last 24 hours.")
    put_metric(shimmed, "SQS/NumberOfMessagesSent", seconds_ago=3.5 * 3600, QueueName="jobs")
    first, *_, last = guardian("uses", queue).out.splitlines()
    assert (first.partition(":")[0], last) == ("Unknown", "It was written to 3 hours ago.")
