"""The deletes of tables and databases, with a plan and without one."""

import pytest
from botocore.exceptions import ClientError

from testkit.data_stores import create_database, create_table, put_metric, write_to
from testkit.plans import Plan
from tests.gate.deploys import arn, refusal_of

ORDERS = arn("dynamodb", "table/orders")
VALUES = {"arn": ORDERS, "id": "orders", "name": "orders", "hash_key": "pk"}


@pytest.fixture(autouse=True)
def few_services(only_services):
    only_services("dynamodb", "rds")


def busy_table(aws, name="orders", **more):
    create_table(aws, name, items=2, **more)
    write_to(aws, name)


def delete(script):
    script.dynamodb.delete_table(TableName="orders")


def tables(aws):
    return aws.client("dynamodb").list_tables()["TableNames"]


def test_an_old_busy_table_is_refused_at_once_and_the_rest_pass(run, shimmed):
    busy_table(shimmed)
    busy_table(shimmed, "preview", days_old=1)
    busy_table(shimmed, "recoverable")
    shimmed.client("dynamodb").update_continuous_backups(
        TableName="recoverable", PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True}
    )
    create_table(shimmed, "empty")
    write_to(shimmed, "gone")

    def deploy(script):
        message = refusal_of(script.dynamodb.delete_table, TableName="orders")
        assert "It holds 2 items, and was written to" in message
        assert message.endswith(f"--allow {ORDERS}")
        for name in ("preview", "recoverable", "empty"):
            script.dynamodb.delete_table(TableName=name)
        with pytest.raises(ClientError, match="ResourceNotFound"):
            script.dynamodb.delete_table(TableName="gone")

    result = run(deploy)
    assert (result.status, tables(shimmed)) == (0, ["orders"])
    assert not [name for name in ("Holding", "preview", "recoverable", "empty") if name in result.err]


def test_an_idle_table_with_items_is_a_warning_that_only_strict_stops(run, shimmed):
    create_table(shimmed, items=2)
    run(lambda script: refusal_of(script.dynamodb.delete_table, TableName="orders"), "--strict")
    result = run(delete)
    assert (result.status, "only --strict stops it" in result.err, tables(shimmed)) == (0, True, [])


def test_a_script_that_makes_it_again_empty_fails_the_run(run, shimmed):
    create_table(shimmed, items=2)

    def deploy(script):
        delete(script)
        create_table(script, days_old=0)

    result = run(deploy)
    assert (result.status, "was replaced by an empty one" in result.err) == (1, True)


def test_switching_deletion_protection_off_does_not_get_past_the_gate(run, shimmed):
    busy_table(shimmed, DeletionProtectionEnabled=True)

    def deploy(script):
        with pytest.raises(ClientError, match="ValidationException"):
            delete(script)
        script.dynamodb.update_table(TableName="orders", DeletionProtectionEnabled=False)
        refusal_of(script.dynamodb.delete_table, TableName="orders")

    run(deploy)


def test_an_allowed_loss_passes(run, shimmed, tmp_path):
    busy_table(shimmed)
    with (tmp_path / "services.toml").open("a") as settings:
        settings.write('[[allow]]\nresource = "table/orders"\nrule = "data-lost"\nreason = "Moved"')
    assert (run(delete).status, tables(shimmed)) == (0, [])


def test_without_metrics_only_an_old_table_is_refused(run, shimmed):
    busy_table(shimmed)
    busy_table(shimmed, "preview", days_old=1)
    shimmed.deny("cloudwatch:GetMetricData")

    def deploy(script):
        assert "Grant the gate cloudwatch:GetMetricData" in refusal_of(
            script.dynamodb.delete_table, TableName="orders"
        )
        script.dynamodb.delete_table(TableName="preview")

    run(deploy, "--wait", 0)
    assert tables(shimmed) == ["orders"]


def test_a_busy_database_needs_a_final_snapshot(run, shimmed):
    create_database(shimmed, "orders", days_old=30)
    put_metric(shimmed, "RDS/DatabaseConnections", DBInstanceIdentifier="orders")

    def deploy(script):
        refusal_of(script.rds.delete_db_instance, DBInstanceIdentifier="orders", SkipFinalSnapshot=True)
        script.rds.delete_db_instance(DBInstanceIdentifier="orders", FinalDBSnapshotIdentifier="last")

    assert run(deploy).status == 0


def test_a_plan_that_replaces_it_is_not_started(guardian, shimmed, tmp_path):
    busy_table(shimmed)
    plan = Plan().replace("aws_dynamodb_table.orders", VALUES, {"hash_key": "id"})
    result = guardian("run", "--plan", plan.write(tmp_path / "plan.json"), "--", "touch", tmp_path / "ran")
    assert (result.status, "[[allow]]" in result.err, (tmp_path / "ran").exists()) == (1, True, False)


def test_a_plan_shows_that_its_successor_is_restored_which_the_call_does_not(run, shimmed, tmp_path):
    busy_table(shimmed)
    plan = Plan().replace("aws_dynamodb_table.orders", VALUES, {"restore_source_name": "copy"})
    assert (run(delete, "--plan", plan.write(tmp_path / "plan.json")).status, tables(shimmed)) == (0, [])
