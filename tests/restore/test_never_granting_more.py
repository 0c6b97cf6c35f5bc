"""Whatever fails, and whatever has changed since, restore allows nothing that was not allowed."""

import json
import time

import pytest

from guardian.model.times import DAY, HOUR, MINUTE
from guardian.store.sqlite import SqliteStore
from testkit.emulator import create_function, create_role
from tests.restore.account import POLICY, TRUST, Watched, document

ORDERS = {"RoleName": "Orders"}
DENY = document(Effect="Deny", Action="s3:*", Resource="*")
EVERYTHING = document(Action="*", Resource="*")
PARTNER = document(Principal={"AWS": "arn:aws:iam::444455556666:root"}, Action="sts:AssumeRole")


def joined(*documents):
    statements = [each for text in documents for each in json.loads(text)["Statement"]]
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


@pytest.fixture
def account(shimmed, tmp_path):
    with SqliteStore(tmp_path / "db") as store:
        watched = Watched(shimmed, store)
        watched.make_function()
        yield watched


@pytest.fixture
def restore(guardian, account, tmp_path):
    def run(finding):
        account.shim.forget()
        return guardian("restore", finding.id, "--db", tmp_path / "db", "--yes")

    return run


def attach(account, name, text):
    arn = account.iam.create_policy(PolicyName=name, PolicyDocument=text)["Policy"]["Arn"]
    account.iam.attach_role_policy(**ORDERS, PolicyArn=arn)
    return arn


def policies(account):
    role = account.described_role()
    return {*role["inline"], *(each["PolicyName"] for each in role["attached"])}


def strip(account):
    role = account.described_role()
    for each in role["attached"]:
        account.iam.detach_role_policy(**ORDERS, PolicyArn=each["PolicyArn"])
    for name in role["inline"]:
        account.iam.delete_role_policy(**ORDERS, PolicyName=name)


def destroy(account):
    account.settle()
    strip(account)
    account.iam.delete_role(**ORDERS)
    (finding,) = account.settle()
    return finding


def test_no_allow_is_given_until_a_deleted_policy_is_back(account, restore):
    deny = attach(account, "no-s3", DENY)
    finding = destroy(account)
    account.iam.delete_policy(PolicyArn=deny)
    result = restore(finding)
    assert (result.status, policies(account)) == (3, set())
    assert f"{deny}, which has been deleted" in result.out
    assert restore(finding).status == 2

    account.iam.create_policy(PolicyName="no-s3", PolicyDocument=DENY)
    assert (restore(finding).status, policies(account)) == (0, {"no-s3", "logs", "read"})


def test_a_deny_goes_first_and_its_failure_stops_the_rest(account, restore):
    account.iam.put_role_policy(**ORDERS, PolicyName="z", PolicyDocument=DENY)
    finding = destroy(account)
    account.shim.deny("iam:PutRolePolicy", times=1)
    assert (restore(finding).status, policies(account)) == (3, set())


def test_nothing_is_made_while_a_policy_cannot_be_read(account, restore):
    finding = destroy(account)
    account.shim.deny("iam:GetPolicyVersion")
    result = restore(finding)
    assert (result.status, account.shim.events()) == (3, [])
    assert "iam:GetPolicyVersion" in result.err


def test_two_policies_that_allow_and_deny_are_never_apart(account, restore):
    attach(account, "a", joined(EVERYTHING, document(Effect="Deny", Action="iam:*", Resource="*")))
    account.iam.put_role_policy(**ORDERS, PolicyName="b", PolicyDocument=joined(POLICY, DENY))
    finding = destroy(account)
    account.shim.deny("iam:AttachRolePolicy", times=1)
    assert restore(finding).status == 3
    assert list(account.described_role()["inline"].values()) == [json.loads(DENY)]
    assert (restore(finding).status, policies(account)) == (0, {"a", "b", "logs", "read"})


def test_an_account_that_was_no_longer_trusted_is_not_trusted_again(account, restore):
    account.iam.update_assume_role_policy(**ORDERS, PolicyDocument=joined(TRUST, PARTNER))
    account.settle()
    strip(account)
    account.ahead += DAY
    account.iam.update_assume_role_policy(**ORDERS, PolicyDocument=TRUST)
    account.ahead += 2 * DAY
    assert (restore(destroy(account)).status, policies(account)) == (0, {"logs", "read"})
    assert account.described_role()["AssumeRolePolicyDocument"] == json.loads(TRUST)


@pytest.mark.parametrize("is_added_first", [False, True])
@pytest.mark.parametrize("before", [2 * MINUTE, 2 * DAY])
def test_a_policy_that_was_swapped_for_another_stays_off(account, restore, is_added_first, before):
    admin = attach(account, "admin", EVERYTHING)
    account.ahead += HOUR
    swap = [
        lambda: account.iam.detach_role_policy(**ORDERS, PolicyArn=admin),
        lambda: attach(account, "view", POLICY),
    ]
    for step in reversed(swap) if is_added_first else swap:
        step()
        account.ahead += 2
    account.ahead += before
    assert (restore(destroy(account)).status, policies(account)) == (0, {"view", "logs", "read"})


@pytest.mark.parametrize("is_seen", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda it: attach(it, "view", POLICY),
        lambda it: it.iam.update_assume_role_policy(**ORDERS, PolicyDocument=joined(TRUST, PARTNER)),
        lambda it: it.iam.put_role_policy(**ORDERS, PolicyName="read", PolicyDocument=EVERYTHING),
    ],
    ids=["another policy", "wider trust", "other text"],
)
def test_a_stripped_role_that_has_changed_since_gets_nothing(account, restore, change, is_seen):
    strip(account)
    (finding,) = account.settle()
    change(account)
    if is_seen:
        account.settle()
    assert (restore(finding).status, account.shim.events()) == (2, [])


def test_what_was_restored_and_then_removed_is_not_restored_again(account, restore):
    finding = destroy(account)
    restore(finding)
    account.settle()
    account.iam.detach_role_policy(**ORDERS, PolicyArn=account.managed)
    account.settle()
    assert (restore(finding).status, policies(account)) == (2, {"read"})


def test_a_role_that_was_made_again_gets_its_boundary_before_any_policy(account, restore):
    finding = destroy(account)
    account.iam.create_role(**ORDERS, AssumeRolePolicyDocument=TRUST)
    assert restore(finding).status == 0
    assert account.shim.records()[0]["eventName"] == "PutRolePermissionsBoundary"
    assert account.described_role()["PermissionsBoundary"]["PermissionsBoundaryArn"] == account.boundary


def test_a_renamed_attachment_comes_back_without_what_the_same_deploy_dropped(account, restore):
    admin = attach(account, "admin", EVERYTHING)
    account.settle()
    account.iam.attach_role_policy(**ORDERS, PolicyArn=account.managed)
    account.ahead += 2
    for each in (admin, account.managed):
        account.iam.detach_role_policy(**ORDERS, PolicyArn=each)
    (finding,) = account.settle()
    assert (restore(finding).status, policies(account)) == (0, {"logs", "read"})


def consume(account):
    sqs = account.shim.client("sqs")
    url = sqs.create_queue(QueueName="jobs")["QueueUrl"]
    queue = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    account.iam.put_role_policy(**ORDERS, PolicyName="work", PolicyDocument=EVERYTHING)
    account.shim.client("lambda").create_event_source_mapping(FunctionName="orders", EventSourceArn=queue)
    assert account.settle() == []
    return queue


def test_only_the_calls_that_are_needed_come_back_of_a_narrowed_policy(account, restore):
    queue = consume(account)
    narrow = document(Action=["sqs:DeleteMessage", "sqs:GetQueueAttributes"], Resource="*")
    account.iam.put_role_policy(**ORDERS, PolicyName="work", PolicyDocument=narrow)
    account.settle()
    account.ahead += 3 * DAY
    (finding,) = account.settle()
    assert restore(finding).status == 0
    inline = account.described_role()["inline"]
    assert [inline.pop(name) for name in ("read", "work")] == [json.loads(POLICY), json.loads(narrow)]
    assert list(inline.values()) == [json.loads(document(Action="sqs:ReceiveMessage", Resource=queue))]
    assert account.settle() == []
    assert (restore(finding).status, account.shim.events()) == (0, [])


def test_a_new_deny_is_not_taken_away(account, restore):
    consume(account)
    attach(account, "no-sqs", document(Effect="Deny", Action="sqs:*", Resource="*"))
    (finding,) = account.settle()
    assert "take out statement 1 of policy no-sqs" in finding.fix.lower()
    assert (restore(finding).status, account.shim.events()) == (2, [])


def test_a_functions_permission_comes_back_with_its_source(account, restore):
    functions, events = map(account.shim.client, ("lambda", "events"))
    rule = events.put_rule(Name="nightly", ScheduleExpression="rate(1 day)")["RuleArn"]
    arn = functions.get_function(FunctionName="orders")["Configuration"]["FunctionArn"]
    events.put_targets(Rule="nightly", Targets=[{"Id": "1", "Arn": arn}])
    which = {"FunctionName": "orders", "StatementId": "nightly"}
    functions.add_permission(
        **which, Action="lambda:InvokeFunction", Principal="events.amazonaws.com", SourceArn=rule
    )
    before = functions.get_policy(FunctionName="orders")["Policy"]
    account.settle()
    functions.remove_permission(**which)
    (finding,) = account.settle()
    assert restore(finding).status == 0
    assert functions.get_policy(FunctionName="orders")["Policy"] == before
    assert account.settle() == []


def test_the_alert_does_not_offer_to_attach_one_of_several_policies(account):
    account.iam.delete_role_policy(**ORDERS, PolicyName="read")
    account.ahead += 2
    strip(account)
    (finding,) = account.settle()
    assert finding.fix.endswith(f"\n  guardian restore {finding.id}")


def test_a_role_can_be_restored_for_a_day_after_its_users_have_moved(account, restore):
    before = account.described_role()
    finding = destroy(account)
    account.ahead += 40 * DAY
    other = create_role(account.shim, "other")
    account.shim.client("lambda").update_function_configuration(FunctionName="orders", Role=other)
    for _ in range(7):
        assert account.settle() == []
        account.ahead += 3 * HOUR
    assert restore(finding).status == 0
    assert account.described_role() == before


def test_the_table_is_not_trusted_once_it_may_have_dropped_a_deny(guardian, shimmed, table, monkeypatch):
    account = Watched(shimmed, table)
    account.make_function()
    finding = destroy(account)
    shimmed.client("lambda").delete_function(FunctionName="orders")
    account.settle()
    later = time.time() + DAY + HOUR
    monkeypatch.setattr(time, "time", lambda: later)
    result = guardian("restore", finding.id, "--yes")
    assert (result.status, "ended over a day ago" in result.err) == (2, True)


def test_a_permission_that_was_put_back_and_revoked_stays_revoked(account, restore):
    functions, named = account.shim.client("lambda"), {"FunctionName": "orders", "StatementId": "partner"}
    functions.add_permission(**named, Action="lambda:InvokeFunction", Principal="444455556666")
    account.settle()
    functions.delete_function(FunctionName="orders")
    create_function(account.shim, "orders", account.role)
    account.ahead += 20 * MINUTE
    (finding,) = account.settle()
    assert restore(finding).status == 0
    account.settle()
    functions.remove_permission(**named)
    account.settle()
    assert (restore(finding).status, account.shim.events()) == (2, [])
