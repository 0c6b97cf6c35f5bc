"""A store that goes, or comes back empty. The verdicts are model-labelled."""

import tomllib
from datetime import date

import pytest

from guardian.check.allow import Allowances, entry
from guardian.model.findings import Rule
from guardian.settings.allow import Allow
from testkit.data_stores import create_table, put_metric, write_to
from testkit.plans import CREATE_FIRST, UNKNOWN, Plan, arn, function

TABLE, DATABASE, BUCKET = "aws_dynamodb_table.orders", "aws_db_instance.orders", "aws_s3_bucket.photos"
RECOVERABLE = {"point_in_time_recovery": [{"enabled": True}]}
PROTECTED = {"deletion_protection_enabled": True}


def table(name="orders", **more):
    return {"arn": arn("dynamodb", f"table/{name}"), "id": name, "name": name, "hash_key": "pk"} | more


def new_table(name):
    return table(name) | {"arn": UNKNOWN, "id": UNKNOWN}


def database(**more):
    own = {"arn": arn("rds", "db:orders"), "id": "db-M5ENSHXFPU6X", "identifier": "orders"}
    return own | {"skip_final_snapshot": True, "delete_automated_backups": True} | more


def bucket(**more):
    return {"arn": "arn:aws:s3:::photos", "id": "photos", "bucket": "photos", "force_destroy": False} | more


def with_user(plan, before, after):
    environment = [{"variables": {"STORE": before}}]
    user = function("api", "api", environment=environment)
    return plan.update("aws_lambda_function.api", user, {"environment": [{"variables": {"STORE": after}}]})


def rekeyed(**more):
    plan = Plan().replace(TABLE, table(**more), {"hash_key": "id"})
    plan.document["resource_changes"][0]["change"]["replace_paths"] = [["hash_key"]]
    return plan


def moved(old=TABLE, new="aws_dynamodb_table.v2", **more):
    return Plan().delete(old, table(**more)).create(new, new_table("v2"))


def restored(written):
    return Plan().replace(DATABASE, database(), {"snapshot_identifier": UNKNOWN}, written=written)


@pytest.fixture
def lost(check):
    def run(plan, *options, offline=True):
        found = check(plan, *options, offline=offline)["findings"]
        return next((each for each in found if each["rule"] == "data-lost"), {"severity": None})

    return run


OFFLINE = {
    "replaced": (rekeyed(), "critical"),
    "replaced, with point-in-time recovery": (rekeyed(**RECOVERABLE), "warning"),
    "replaced, under deletion protection": (rekeyed(**PROTECTED), "info"),
    "replaced, but the create comes first and fails on the name": (
        Plan().replace(TABLE, table(), {"hash_key": "id"}, CREATE_FIRST),
        None,
    ),
    "updated": (Plan().update(TABLE, table(), RECOVERABLE), None),
    "deleted": (Plan().delete(TABLE, table()), "info"),
    "deleted, with point-in-time recovery": (Plan().delete(TABLE, table(**RECOVERABLE)), None),
    "forgotten": (Plan().add(TABLE, ["forget"], table(), None), None),
    "forgotten, and made anew": (
        Plan().add(TABLE, ["create", "forget"], table(), new_table("v2")),
        "warning",
    ),
    "the only new one in its module": (moved(), "critical"),
    "a new one in another module": (moved(new="module.other.aws_dynamodb_table.v2"), "info"),
    "one of two new ones": (moved().create("aws_dynamodb_table.v3", new_table("v3")), "info"),
    "its user moves to one of two": (
        with_user(moved().create("aws_dynamodb_table.v3", new_table("v3")), "orders", "v3"),
        "critical",
    ),
    "its user moves to one that was there": (with_user(moved(), "orders", "green"), "info"),
    "protected, and its user moves": (with_user(moved(**PROTECTED), "orders", "v2"), "warning"),
    "a second one is made, and its user moves": (
        with_user(
            Plan().keep(TABLE, table()).create("aws_dynamodb_table.v2", new_table("v2")), "orders", "v2"
        ),
        None,
    ),
    "under awscc": (Plan().replace("awscc_dynamodb_table.a", table(), {"hash_key": "id"}), "critical"),
    "a database with backups": (Plan().delete(DATABASE, database(backup_retention_period=7)), "warning"),
    "a database that keeps them": (
        Plan().delete(DATABASE, database(backup_retention_period=7, delete_automated_backups=False)),
        None,
    ),
    "a database with none to keep": (
        Plan().delete(DATABASE, database(backup_retention_period=0, delete_automated_backups=False)),
        "info",
    ),
    "a final snapshot": (Plan().replace(DATABASE, database(skip_final_snapshot=False)), "warning"),
    "a final snapshot that is named, but skipped": (
        Plan().replace(DATABASE, database(final_snapshot_identifier="last")),
        "critical",
    ),
    "a final snapshot that only the new code asks for": (
        Plan().replace(DATABASE, database(), {"skip_final_snapshot": False}),
        "critical",
    ),
    "a replica": (Plan().replace(DATABASE, database(replicate_source_db="main")), None),
    "a cluster's member": (Plan().replace("aws_rds_cluster_instance.a", database()), None),
    "restored from a snapshot that the plan makes": (
        restored({"snapshot_identifier": ["aws_db_snapshot.last.id", "aws_db_snapshot.last"]}),
        None,
    ),
    "a snapshot that the provider only computes": (restored({}), "critical"),
    "a snapshot from a variable that is null": (restored({"snapshot_identifier": ["var.from"]}), "critical"),
    "a bucket that is emptied": (
        Plan().replace(BUCKET, bucket(force_destroy=True), {"bucket": "b"}),
        "critical",
    ),
    "a bucket that is not": (Plan().replace(BUCKET, bucket(), {"bucket": "b"}), "info"),
    "a bucket that is not, and its user moves": (
        with_user(Plan().replace(BUCKET, bucket(), {"bucket": "pictures"}), "photos", "pictures"),
        "warning",
    ),
    "a volume with a final snapshot": (
        Plan().delete("aws_ebs_volume.a", {"arn": arn("ec2", "volume/vol-0a1b2c3d"), "final_snapshot": True}),
        None,
    ),
    "a queue": (Plan().delete("aws_sqs_queue.a", {"arn": arn("sqs", "jobs"), "name": "jobs"}), None),
}


@pytest.mark.parametrize(("plan", "severity"), OFFLINE.values(), ids=OFFLINE)
def test_what_the_plan_alone_shows(lost, plan, severity):
    assert lost(plan)["severity"] == severity


@pytest.mark.parametrize(
    ("plan", "made", "is_busy", "severity"),
    [
        (Plan().delete(TABLE, table()), {"items": 2}, True, "critical"),
        (Plan().delete(TABLE, table()), {"items": 2}, False, "warning"),
        (Plan().delete(TABLE, table()), {"items": 0}, True, "critical"),
        (Plan().delete(TABLE, table()), {"items": 0}, False, None),
        (Plan().delete(TABLE, table()), {"items": 2, "days_old": 6}, True, "info"),
        (rekeyed(), {"items": 2, "days_old": 6}, False, "critical"),
        (rekeyed(), {"items": 0}, False, None),
    ],
)
def test_what_evidence_adds(lost, shimmed, plan, made, is_busy, severity):
    create_table(shimmed, **made)
    if is_busy:
        write_to(shimmed)
    assert lost(plan, offline=False)["severity"] == severity


def test_a_finding_says_what_is_lost_why_and_for_whom(lost, shimmed):
    create_table(shimmed, items=2)
    write_to(shimmed, seconds_ago=3.5 * 3600)
    finding = lost(with_user(rekeyed(), "orders", "orders"), offline=False)
    assert (finding["title"], finding["impact"]) == (
        "Table orders would be replaced by an empty one",
        "It holds 2 items, and was written to 3 hours ago. No copy is known to stay. "
        "`hash_key` forces the replacement.",
    )
    assert (finding["affected"], "`hash_key`" in finding["fix"]) == ([arn("lambda", "function:api")], True)
    assert not {"Scan", "Query", "GetItem"} & {call.operation for call in shimmed.calls}


@pytest.mark.parametrize(("messages", "severity"), [(0, None), (1, "warning")])
def test_a_queue_is_lost_only_with_messages_in_it(lost, shimmed, messages, severity):
    url = shimmed.client("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    for _ in range(messages):
        shimmed.client("sqs").send_message(QueueUrl=url, MessageBody="job")
    queue = {"arn": arn("sqs", "jobs"), "name": "jobs"}
    assert (
        lost(Plan().replace("aws_sqs_queue.a", queue, {"name": "b"}), offline=False)["severity"] == severity
    )


def test_where_evidence_cannot_be_read_the_offline_verdict_stands_and_that_is_said(check, shimmed):
    create_table(shimmed)
    shimmed.deny("cloudwatch:GetMetricData")
    replaced, deleted = (check(plan, offline=False) for plan in (rekeyed(), Plan().delete(TABLE, table())))
    assert (replaced["status"], deleted["status"]) == (1, 0)
    [gap] = (each for each in deleted["summary"]["not_checked"] if each["why"] == "failed-read")
    assert "cloudwatch:GetMetricData" in gap["reason"]


def test_a_plan_that_can_lose_nothing_reads_no_evidence(check, shimmed):
    check(Plan().update(TABLE, table(), RECOVERABLE).create("aws_s3_bucket.a", bucket()), offline=False)
    assert shimmed.calls == []
    check(Plan().delete(TABLE, table(**RECOVERABLE)), offline=False)
    assert "GetMetricData" not in {call.operation for call in shimmed.calls}


@pytest.mark.parametrize(("published", "severity"), [(0, "warning"), (3, "critical")])
def test_the_loss_of_what_is_mentioned_is_critical_if_it_was_busy(check, shimmed, published, severity):
    topic = arn("sns", "orders")
    put_metric(shimmed, "SNS/NumberOfMessagesPublished", published, TopicName="orders")
    plan = with_user(Plan().delete("aws_sns_topic.a", {"arn": topic, "name": "orders"}), topic, topic)
    [finding] = check(plan, offline=False)["findings"]
    assert (finding["rule"], finding["severity"]) == ("deleted-in-use", severity)


def test_the_entry_that_a_finding_prints_allows_it(lost, tmp_path, monkeypatch):
    (tmp_path / "pasted.toml").write_text(lost(rekeyed())["fix"].partition("\n")[2])
    monkeypatch.setenv("GUARDIAN_CONFIG", str(tmp_path / "pasted.toml"))
    assert (lost(rekeyed())["severity"], lost(rekeyed())["allowed"]) == (
        "info",
        "Its data is no longer needed",
    )


@pytest.mark.parametrize("name", ['a["b\\"c"]', "a\\b", "a\n[[allow]]\n\x7f\t", "données-🪣", "a*"])
def test_the_entry_is_valid_toml_for_any_name_and_covers_only_that(name):
    [given] = tomllib.loads(entry(name, Rule.DATA_LOST, "why", date.max))["allow"]
    allowed = Allowances([Allow(**given)])
    assert [allowed.reason(each, Rule.DATA_LOST) for each in (name, f"{name}-2")] == ["why", None]


def test_a_database_goes_back_to_the_snapshot_that_is_still_in_its_code(lost):
    finding = lost(Plan().replace(DATABASE, database(snapshot_identifier="seed")))
    assert (finding["severity"], finding["title"]) == (
        "warning",
        "Database orders would go back to the copy that it was first made from",
    )
    newer = Plan().replace(DATABASE, database(snapshot_identifier="seed"), {"snapshot_identifier": "today"})
    assert lost(newer)["severity"] is None


@pytest.mark.parametrize(
    ("settings", "severity"),
    [
        ({"skip_final_backup": True}, "critical"),
        ({"skip_final_backup": False}, "warning"),
        ({"import_path": "s3://source"}, None),
    ],
)
def test_an_fsx_file_system_is_replaced(lost, settings, severity):
    old = {"arn": arn("fsx", "file-system/fs-0a1b2c3d"), "id": "fs-0a1b2c3d"} | settings
    assert lost(Plan().replace("aws_fsx_lustre_file_system.it", old))["severity"] == severity


@pytest.mark.parametrize(("source", "severity"), [("seed", "warning"), ("orders", None)])
def test_a_table_goes_back_to_the_source_that_is_still_in_its_code(lost, source, severity):
    old = {"arn": arn("dynamodb", "table/orders"), "name": "orders", "restore_source_name": "seed"}
    changes = {"name": "orders-v2", "restore_source_name": source}
    assert lost(Plan().replace("aws_dynamodb_table.orders", old, changes))["severity"] == severity


@pytest.mark.parametrize(("keys", "severity"), [(('"a"', '"b"'), "critical"), ((2, 3), "info")])
def test_volumes_that_go_from_count_to_for_each_start_empty(verdicts, keys, severity):
    plan = Plan()
    for index, key in enumerate(keys):
        volume = {"arn": arn("ec2", f"volume/vol-0a1b2c3d{index}"), "id": f"vol-0a1b2c3d{index}"}
        plan.delete(f"aws_ebs_volume.a[{index}]", volume)
        plan.create(f"aws_ebs_volume.a[{key}]", dict.fromkeys(volume, UNKNOWN))
    assert verdicts(plan) == [f"data-lost {severity} always aws_ebs_volume.a[{index}]" for index in (0, 1)]


@pytest.mark.parametrize(("days_old", "severity"), [(1, "info"), (30, "critical")])
def test_one_preview_goes_as_the_next_comes(lost, shimmed, days_old, severity):
    create_table(shimmed, items=2, days_old=days_old)
    plan = moved('aws_dynamodb_table.preview["101"]', 'aws_dynamodb_table.preview["102"]')
    assert lost(plan, offline=False)["severity"] == severity


@pytest.mark.parametrize(("status", "severity"), [("ENABLED", "warning"), ("DISABLED", "critical")])
def test_a_file_systems_backup_policy_is_a_resource_of_its_own(lost, status, severity):
    own = "fs-0a1b2c3d"
    files = {"arn": arn("elasticfilesystem", f"file-system/{own}"), "id": own}
    policy = {"id": own, "file_system_id": own, "backup_policy": [{"status": status}]}
    plan = Plan().replace("aws_efs_file_system.a", files).replace("aws_efs_backup_policy.a", policy)
    assert lost(plan)["severity"] == severity


def test_a_replicas_point_in_time_recovery_leaves_a_copy(lost):
    replica = {"region_name": "us-east-1", "point_in_time_recovery": True}
    assert lost(rekeyed(replica=[replica]))["severity"] == "warning"
