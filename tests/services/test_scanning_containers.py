"""What live reads find among services, images, tables, mappings and inference components."""

import contextlib
import importlib
import json
import time
from types import SimpleNamespace

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.observe import observe
from guardian.engine.schedule import judge_due
from guardian.model.calls import Call
from guardian.model.kinds import Hints
from guardian.services import ecr, lambda_
from guardian.store import findings
from guardian.store.sqlite import SqliteStore
from guardian.trail.records import parse_event
from testkit import containers, fleet
from testkit.emulator import ACCOUNT, REGION, create_function, create_role
from testkit.verdicts import brief, deleted, harms

MODULES = ("ecs", "ecr", "dynamodb", "sqs", "lambda_", "sagemaker")
REPOSITORY = f"arn:aws:ecr:{REGION}:{ACCOUNT}:repository/"


@pytest.fixture
def scan(guardian, shimmed):
    return lambda: harms(guardian("scan", "--format", "json"))


def populate(shimmed):
    for name in MODULES:
        importlib.import_module(f"testkit.populate.{name}").populate(shimmed)


def test_a_healthy_account_is_silent_and_each_kind_calls_what_it_declares(guardian, shimmed, tmp_path):
    populate(shimmed)
    assert harms(guardian("scan", "--format", "json", "--db", tmp_path / "db")) == []
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())

    aws, catalog = BotoAws(region=REGION), services.enabled().catalog
    assert aws.account == ACCOUNT
    kinds = [kind for name in MODULES for kind in getattr(services, name).SERVICE.kinds if kind.read]
    called = {kind: set() for kind in kinds}
    unread = [f"arn:aws:ecs:{REGION}:{ACCOUNT}:task-definition/storefront:1"]
    unread += [f"{REPOSITORY}storefront", f"arn:aws:ecr:{REGION}:{ACCOUNT}:pull-through-cache/ecr-public"]
    for kind in (kind for kind in kinds if kind.discover):
        shimmed.forget()
        unread += kind.discover(aws, REGION)
        assert {call.action for call in shimmed.calls} == set(kind.discover_actions)
    for arn in unread:
        if (kind := catalog.kind(arn)) in called:
            shimmed.forget()
            statements = kind.read(aws, arn, Hints()).statements
            unread += [ref.arn for says in statements for ref in getattr(says, "refs", None) or ()]
            called[kind] |= {call.action for call in shimmed.calls}
    # GetFunction needs ListTags, without calling it.
    assert called == {kind: set(kind.actions) - {"lambda:ListTags"} for kind in kinds}


def test_what_services_have_lost_is_found(scan, shimmed):
    images, ecs = shimmed.client("ecr"), shimmed.client("ecs")
    pinned = containers.push(shimmed, "moved", "latest", "r1")
    moved = containers.service(shimmed, "moved", "moved")
    containers.service(shimmed, "idle", "moved", count=0)
    containers.push(shimmed, "moved", "latest", build="2")
    images.batch_delete_image(repositoryName="moved", imageIds=[{"imageDigest": pinned}])
    containers.push(shimmed, "kept", "r1", "stable")
    role = create_role(shimmed, "task", "ecs-tasks")
    containers.service(shimmed, "kept", "kept:r1", executionRoleArn=role)
    images.batch_delete_image(repositoryName="kept", imageIds=[{"imageTag": "r1"}])
    ecs.deregister_task_definition(taskDefinition="kept:1")
    shimmed.client("iam").delete_role(RoleName="task")
    shimmed.ecs.next_create("never-up", fails=True)
    containers.service(shimmed, "never-up", "missing:r1")
    back = containers.service(shimmed, "back", "kept:stable")
    shimmed.ecs.next_update("back", fails=True, reason="The alarm went off.")
    ecs.update_service(cluster="main", service="back", forceNewDeployment=True)

    found = scan()
    assert brief(found) == [deleted(REPOSITORY + "moved"), deleted(role), ("update-failed", back, "open")]
    [image] = [each for each in found if each["resource"] == f"{REPOSITORY}moved@{pinned}"]
    assert image["affected"] == [moved]
    assert all(each["confirmed"] for each in found)


@pytest.mark.parametrize("action", ["ecs:DescribeServiceRevisions", "ecs:ListServiceDeployments"])
def test_a_denied_part_of_a_service_does_not_hide_its_roles(guardian, shimmed, action):
    containers.push(shimmed, "web", "r1")
    role = create_role(shimmed, "task", "ecs-tasks")
    containers.service(shimmed, "web", "web:r1", taskRoleArn=role)
    shimmed.client("iam").delete_role(RoleName="task")
    shimmed.deny(action)
    result = guardian("scan", "--format", "json")
    assert (result.status, brief(json.loads(result.out)["findings"])) == (3, [deleted(role)])
    assert action in result.err


def test_a_function_with_no_concurrency_to_list_is_read_in_full(scan, shimmed):
    create_function(shimmed, "api")
    shimmed.fail("lambda:ListProvisioned*", "ProvisionedConcurrencyConfigNotFoundException", status=404)
    assert scan() == []


def test_a_missing_tag_is_found_where_no_digest_is_shown(guardian, moto):
    containers.push(moto, "web", "r1")
    service = containers.service(moto, "web", "web:r1")
    moto.client("ecr").batch_delete_image(repositoryName="web", imageIds=[{"imageTag": "r1"}])
    [finding] = json.loads(guardian("scan", "--format", "json").out)["findings"]
    assert (finding["resource"], finding["affected"]) == (REPOSITORY + "web", [service])
    assert finding["title"] == "Image web:r1 was deleted while ECS service web still uses it"


def test_what_functions_models_and_tables_have_lost_is_found(scan, shimmed):
    digest = containers.push(shimmed, "resize", "r1")
    containers.image_function(shimmed, "resize", f"resize@{digest}")
    containers.push(shimmed, "ranker", "r1")
    containers.model(shimmed, "ranker", "ranker:r1")
    containers.endpoint(shimmed, "ranker", "ranker")
    for name in ("resize", "ranker"):
        shimmed.client("ecr").delete_repository(repositoryName=name, force=True)
    containers.push(shimmed, "scorer", "r1")
    model = containers.model(shimmed, "scorer", "scorer:r1")
    containers.component(shimmed, "scorer", "scorer")
    shimmed.client("sagemaker").delete_model(ModelName="scorer")
    key = fleet.key(shimmed)
    function = create_function(shimmed, "sealed", KMSKeyArn=key)["FunctionArn"]
    encryption = {"Enabled": True, "SSEType": "KMS", "KMSMasterKeyId": key}
    table = containers.table(shimmed, "sealed", SSESpecification=encryption)["TableArn"]
    shimmed.client("kms").disable_key(KeyId=key)

    found = scan()
    assert brief(found) == sorted(map(deleted, (REPOSITORY + "resize", REPOSITORY + "ranker", model, key)))
    assert [sorted(each["affected"]) for each in found if each["resource"] == key] == [[table, function]]


def test_mappings_without_a_source_are_found(scan, shimmed):
    queues = [containers.queue(shimmed, name) for name in ("jobs", "paused")]
    containers.mapping(shimmed, "jobs", queues[0][0])
    containers.mapping(shimmed, "paused", queues[1][0], Enabled=False)
    for _, url in queues:
        shimmed.client("sqs").delete_queue(QueueUrl=url)
    old = containers.table(shimmed, "orders")["LatestStreamArn"]
    mapping = containers.mapping(shimmed, "orders", old, StartingPosition="LATEST")
    shimmed.client("dynamodb").delete_table(TableName="orders")
    new = containers.table(shimmed, "orders")["LatestStreamArn"]

    found = scan()
    assert brief(found) == [deleted(queues[0][0]), ("left-behind", mapping, "open")]
    assert any(f"--event-source-arn {new} " in each["fix"] for each in found)


def test_a_mapping_whose_function_is_gone_needs_no_queue(scan, shimmed):
    queue, url = containers.queue(shimmed, "jobs")
    containers.mapping(shimmed, "jobs", queue)
    shimmed.client("sqs").delete_queue(QueueUrl=url)
    assert brief(scan()) == [deleted(queue)]
    shimmed.fail("lambda:GetFunction", "ResourceNotFoundException", status=404)
    (finding,) = scan()
    assert (finding["severity"], ":function:" in finding["resource"]) == ("warning", True)


def test_a_queue_that_may_not_be_read_is_not_gone(guardian, shimmed):
    containers.mapping(shimmed, "jobs", containers.queue(shimmed, "jobs")[0])
    denial = "The specified queue does not exist or you do not have access to it."
    shimmed.fail("sqs:GetQueueUrl", "AWS.SimpleQueueService.NonExistentQueue", denial)
    result = guardian("scan", "--format", "json")
    found = json.loads(result.out)["findings"]
    assert (result.status, [each for each in found if each["severity"] != "info"]) == (3, [])


class Watch:
    """An engine with live reads, on a clock that it shares with the shim."""

    def __init__(self, shimmed, store):
        self.shimmed, self.now = shimmed, time.time()
        shimmed.clock = lambda: self.now
        aws = BotoAws(region=REGION)
        self.engine = Engine(store=store, services=services.enabled(), clock=shimmed.clock, aws=aws)

    def run(self, *, state_events=True):
        """Delivers what has happened, lets five minutes pass, and returns the harms."""
        for _ in range(5):
            calls = map(parse_event, self.shimmed.events())
            ingest(self.engine, [call for call in calls if state_events or not call.is_state_event])
            self.shimmed.forget()
            self.now += 60
            assert not judge_due(self.engine).faults
        found = (record.finding for record in findings.everything(self.engine.store))
        return [(each.title, each.status, each.confirmed) for each in found if each.severity != "info"]


@pytest.fixture
def watch(shimmed):
    with contextlib.closing(SqliteStore()) as store:
        yield Watch(shimmed, store)


@pytest.mark.parametrize("state_events", [True, False])
def test_a_rollback_is_confirmed_and_stays_open_until_a_deployment_lands(watch, shimmed, state_events):
    containers.push(shimmed, "web", "r1", "r2")
    containers.service(shimmed, "web", "web:r1")
    assert watch.run(state_events=state_events) == []
    update = {
        "cluster": "main",
        "service": "web",
        "taskDefinition": containers.task_definition(shimmed, "web", "web:r2"),
    }
    shimmed.ecs.next_update("web", fails=True, seconds=100, reason="Tasks failed.")
    shimmed.client("ecs").update_service(**update)
    title = (
        "The update of ECS service web to web revision 2 failed, and left it on web revision 1: Tasks failed."
    )
    assert watch.run(state_events=state_events) == [(title, "open", True)]
    shimmed.client("ecs").update_service(**update)
    assert watch.run(state_events=state_events) == [(title, "resolved", True)]


def test_scaling_a_service_keeps_the_digest_that_a_read_showed(watch, shimmed):
    digest = containers.push(shimmed, "web", "latest", "r1")
    service = containers.service(shimmed, "web", "web")
    containers.push(shimmed, "web", "latest", build="2")
    shimmed.events()
    shimmed.forget()
    observe(watch.engine, service)
    assert watch.run() == []
    shimmed.client("ecs").update_service(cluster="main", service="web", desiredCount=3)
    assert watch.run() == []
    shimmed.client("ecr").batch_delete_image(repositoryName="web", imageIds=[{"imageDigest": digest}])
    title = f"Image web@{digest[:19]} was deleted while ECS service web still uses it"
    assert watch.run() == [(title, "open", True)]


@pytest.mark.parametrize("fails", [True, False])
def test_a_component_that_comes_back_on_its_old_model_has_failed(watch, shimmed, fails):
    containers.component(shimmed, "Ranker", "m1")
    shimmed.components.next_update("Ranker", fails=fails, seconds=100)
    containers.push(shimmed, "ranker", "r1")
    for name in ("m1", "m2"):
        containers.model(shimmed, name, "ranker:r1")
    assert watch.run() == []
    shimmed.client("sagemaker").update_inference_component(
        InferenceComponentName="Ranker", Specification={"ModelName": "m2"}
    )
    title = "The update of inference component Ranker to m2 failed, and left it on m1"
    assert watch.run() == [(title, "open", True)] * fails


@pytest.mark.parametrize(("tags", "goes"), [(["r1"], False), (["r1", "stable"], True), (["unknown"], False)])
def test_the_gate_is_told_of_an_image_only_when_its_last_tag_goes(moto, tags, goes):
    digest = containers.push(moto, "web", "r1", "stable")
    request = {"repositoryName": "web", "imageIds": [{"imageTag": tag} for tag in tags]}
    call = Call(
        id="1", at=0, service="ecr", name="BatchDeleteImage", account=ACCOUNT, region=REGION, request=request
    )
    reply = ecr.SERVICE.foresee[call.name](BotoAws(region=REGION), call)
    assert ({"imageDigest": digest} in reply["imageIds"]) == goes
    assert {each.get("imageTag") for each in reply["imageIds"]} - {None} == set(tags) - {"unknown"}


@pytest.mark.parametrize(("code", "state"), [("ImageDeleted", "settled"), ("InvalidImage", "down")])
def test_a_function_that_failed_for_want_of_its_image_still_uses_the_digest(code, state):
    uri, digest = f"{containers.REGISTRY}/web", "sha256:" + "1" * 64
    reply = {
        "Configuration": {"State": "Failed", "StateReasonCode": code},
        "Code": {"ImageUri": f"{uri}:latest", "ResolvedImageUri": f"{uri}@{digest}"},
    }
    aws = SimpleNamespace(call=lambda *_, **__: reply)
    reading = lambda_.FUNCTION.read(aws, f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:api", Hints())
    slots = {says.slot: says for says in reading.statements}
    assert slots["config"].state == state
    assert [ref.arn for ref in slots["needs:image"].refs] == [f"{REPOSITORY}web@{digest}"]


@pytest.mark.parametrize(
    ("state", "pushed", "is_unseen", "target"),
    [
        ("Active", "08:59", True, "web:latest"),
        ("Active", "08:59", False, "web@sha256:1"),
        ("Failed", "08:59", True, "web@sha256:1"),
        ("Active", "09:01", True, "web@sha256:1"),
        ("Active", "07:00", True, "web@sha256:1"),
    ],
)
def test_a_pinned_digest_is_doubted_only_when_all_else_speaks_against_it(state, pushed, is_unseen, target):
    uri = f"{containers.REGISTRY}/web"
    reply = {
        "Configuration": {"State": state, "LastModified": "2026-03-02T09:00:00Z"},
        "Code": {"ImageUri": f"{uri}:latest", "ResolvedImageUri": f"{uri}@sha256:1"},
        "imageDetails": [{"imagePushedAt": f"2026-03-02T{pushed}:00Z"}],
    }
    aws = SimpleNamespace(call=lambda *_, **__: reply)
    hints = Hints(never_found=frozenset([f"{REPOSITORY}web@sha256:1"] * is_unseen))
    reading = lambda_.FUNCTION.read(aws, f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:api", hints)
    [image] = [says for says in reading.statements if says.slot == "needs:image"]
    assert [ref.arn for ref in image.refs] == [REPOSITORY + target]


def test_a_function_deployed_by_tag_is_silent_until_its_image_goes(guardian, moto, tmp_path):
    def scan():
        found = json.loads(guardian("scan", "--format", "json", "--db", tmp_path / "db").out)["findings"]
        return brief(each for each in found if each["severity"] != "info")

    containers.push(moto, "web", "r1")
    containers.image_function(moto, "api", "web:r1", Publish=True)
    moto.client("lambda").create_alias(FunctionName="api", Name="live", FunctionVersion="1")
    assert scan() == scan() == []
    moto.client("ecr").batch_delete_image(repositoryName="web", imageIds=[{"imageTag": "r1"}])
    assert scan() == [deleted(REPOSITORY + "web")]
