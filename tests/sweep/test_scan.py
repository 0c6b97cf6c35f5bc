"""`guardian scan`, on plain moto unless a test needs refusals."""

import json

import pytest

from testkit.emulator import create_function, create_role
from testkit.shim.trail import is_management_write
from tests.restore.account import POLICY, TRUST, document
from tests.sweep.account import FUNCTIONS, ROLES, SAGEMAKER, create_cluster, create_endpoint


def scan(guardian, *arguments):
    result = guardian("scan", "--format", "json", *arguments)
    return result.status, json.loads(result.out)


def brief(report):
    return sorted((f["rule"], f["status"], f["resource"], *f["affected"]) for f in report["findings"])


def orphan(emulator, name="orders", **options):
    create_function(emulator, name, **options)
    emulator.client("iam").delete_role(RoleName=name)


def working_role(emulator, name):
    role = create_role(emulator, name)
    emulator.client("iam").put_role_policy(RoleName=name, PolicyName="logs", PolicyDocument=POLICY)
    return role


def test_it_is_silent_on_a_healthy_account(guardian, moto):
    create_function(
        moto,
        "orders",
        working_role(moto, "orders"),
        Publish=True,
        Environment={"Variables": {"KEY": "value"}},
    )
    moto.client("lambda").create_alias(FunctionName="orders", Name="live", FunctionVersion="1")
    create_endpoint(moto)
    create_cluster(moto)
    _, report = scan(guardian, "--fail-on", "info")
    assert report["findings"] == []
    assert report["summary"]["resources"] >= 10
    assert all(": NotImplemented for " in line for line in report["summary"]["unread"])


def test_it_finds_a_deleted_role_and_a_deleted_config(guardian, moto):
    orphan(moto)
    create_endpoint(moto).delete_endpoint_config(EndpointConfigName="old")
    _, report = scan(guardian)
    assert brief(report) == [
        ("deleted-in-use", "open", ROLES + "orders", FUNCTIONS + "orders"),
        ("deleted-in-use", "open", SAGEMAKER + "endpoint-config/old", SAGEMAKER + "endpoint/ranker"),
    ]
    assert all(f["confirmed"] and f["preexisting"] for f in report["findings"])


def test_a_function_whose_role_has_no_policy_is_worth_knowing(guardian, moto, tmp_path):
    create_function(moto, "orders")
    _, report = scan(guardian, "--db", tmp_path / "db")
    assert brief(report) == [("stripped-in-use", "open", ROLES + "orders", FUNCTIONS + "orders")]
    assert report["findings"][0]["severity"] == "info"
    moto.client("iam").put_role_policy(RoleName="orders", PolicyName="logs", PolicyDocument=POLICY)
    assert scan(guardian, "--db", tmp_path / "db")[1]["findings"] == []


def test_a_trust_policy_that_holds_a_deleted_roles_id_is_a_warning(guardian, moto, tmp_path):
    trust = document(Principal={"AWS": "AROADBQP57FF2AEXAMPLE"}, Action="sts:AssumeRole")
    moto.client("iam").create_role(RoleName="deployer", AssumeRolePolicyDocument=trust)
    _, report = scan(guardian, "--db", tmp_path / "db")
    assert brief(report) == [("replaced-in-use", "open", ROLES + "deployer", ROLES + "deployer")]
    assert (report["findings"][0]["severity"], report["findings"][0]["confirmed"]) == ("warning", True)
    moto.client("iam").update_assume_role_policy(RoleName="deployer", PolicyDocument=TRUST)
    (finding,) = scan(guardian, "--db", tmp_path / "db")[1]["findings"]
    assert (finding["severity"], finding["status"]) == ("warning", "resolved")


def test_a_healthy_account_is_read_once_and_never_written(guardian, shimmed, moto):
    role = working_role(moto, "shared")
    for name in ("a", "b"):
        create_function(moto, name, role)
    result = guardian("scan")
    assert (result.status, result.err) == (0, "")
    assert result.out == "No harm found in 3 resources of account 111122223333 (eu-west-1).\n"
    reads = [call.action for call in shimmed.calls]
    assert (reads.count("lambda:GetFunction"), reads.count("iam:GetRole")) == (2, 1)
    assert not any(map(is_management_write, shimmed.calls))


def test_scanning_again_resolves_what_was_mended(guardian, shimmed, moto, tmp_path):
    db = tmp_path / "scan.db"
    orphan(moto)
    status, first = scan(guardian, "--db", db, "--fail-on", "warning")
    assert status == 1
    working_role(moto, "orders")
    status, second = scan(guardian, "--db", db, "--fail-on", "warning")
    assert status == 0
    assert [(f["id"], f["status"]) for f in second["findings"]] == [(first["findings"][0]["id"], "resolved")]
    assert scan(guardian, "--db", db)[1]["findings"] == []


def test_denied_reads_are_named_and_what_was_found_is_still_printed(guardian, shimmed, moto):
    orphan(moto)
    create_function(moto, "billing")
    shimmed.deny("sagemaker:List*")
    shimmed.deny("lambda:ListAliases")
    result = guardian("scan")
    assert result.status == 3
    assert "Role orders" in result.out
    assert "not everything could be read" in result.out
    assert result.err.count("lambda:ListAliases: AccessDeniedException") == 1
    assert "and 1 more" in result.err
    assert "sagemaker:ListEndpoints: AccessDeniedException for the endpoint list of eu-west-1" in result.err
    assert guardian("scan", "--fail-on", "critical").status == 1


def test_a_role_that_cannot_be_read_is_not_taken_for_gone(guardian, shimmed, moto):
    create_function(moto, "orders")
    shimmed.deny("iam:Get*")
    status, report = scan(guardian, "--fail-on", "info")
    assert (status, report["findings"]) == (3, [])
    assert [line.split(" for ")[0] for line in report["summary"]["unread"]] == ["iam:GetRole: AccessDenied"]


def test_regions_come_from_the_flag_or_else_the_settings(guardian, shimmed, moto, tmp_path):
    orphan(moto, region="us-west-2")
    config = tmp_path / "guardian.toml"
    config.write_text('regions = ["us-west-2"]\n')
    assert scan(guardian)[1]["findings"] == []
    _, report = scan(guardian, "--region", "us-west-2", "--region", "us-west-2")
    assert (report["summary"]["regions"], len(report["findings"])) == (["us-west-2"], 1)
    report = json.loads(guardian("--config", config, "scan", "--format", "json").out)
    assert (report["summary"]["regions"], len(report["findings"])) == (["eu-west-1", "us-west-2"], 1)


def test_a_record_holds_one_account(guardian, shimmed, tmp_path):
    from guardian.store import sweeps
    from guardian.store.sqlite import SqliteStore

    with SqliteStore(tmp_path / "scan.db") as store:
        store.write([sweeps.row_of(sweeps.SweepStatus(account="999999999999"))])
    result = guardian("scan", "--db", tmp_path / "scan.db")
    assert (result.status, "scan of account 999999999999" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("missing", "advice"),
    [
        (("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "AWS_PROFILE"),
        (("AWS_DEFAULT_REGION",), "AWS_REGION"),
    ],
)
def test_missing_credentials_or_region_give_one_line(guardian, moto, monkeypatch, tmp_path, missing, advice):
    for name in missing:
        monkeypatch.delenv(name)
    result = guardian("scan", "--db", tmp_path / "scan.db")
    assert (result.status, result.out, result.err.count("\n")) == (3, "", 1)
    assert advice in result.err
    assert not (tmp_path / "scan.db").exists()


def test_a_misspelt_region_is_refused(guardian, moto):
    result = guardian("scan", "--region", "eu-west-1,us-east-1")
    assert (result.status, "is not a region" in result.err) == (2, True)


def test_its_record_serves_the_audit_and_restore(guardian, moto, tmp_path):
    db, sagemaker = tmp_path / "scan.db", create_endpoint(moto)
    scan(guardian, "--db", db)
    sagemaker.delete_endpoint_config(EndpointConfigName="old")
    (finding,) = scan(guardian, "--db", db)[1]["findings"]
    assert not finding["preexisting"]
    assert finding["id"] in guardian("findings", "--db", db).out
    result = guardian("restore", finding["id"], "--db", db, "--yes")
    assert result.status == 0, result.err
    assert [f["status"] for f in scan(guardian, "--db", db)[1]["findings"]] == ["resolved"]
