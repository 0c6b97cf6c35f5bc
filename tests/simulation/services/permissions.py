"""Policies that are narrowed: of what nothing needs, or of a call that something live makes."""

from testkit.policies import allow, document
from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, iam
from tests.simulation.services.lambda_ import Function
from tests.simulation.services.mappings import Mapping, create_queue

_MAILS = allow("ses:SendEmail")


def _inline(account, role):
    def save(*statements):
        request = {"RoleName": name_of(role), "PolicyName": "work", "PolicyDocument": document(*statements)}
        return account.called("iam", "PutRolePolicy", request)

    return save


def _managed(account, role):
    policy = arn("iam", f"policy/{name_of(role)}")
    request = {"PolicyName": name_of(role), "PolicyDocument": document(_MAILS)}
    account.called("iam", "CreatePolicy", request, {"Policy": {"Arn": policy, "DefaultVersionId": "v1"}})
    iam.attach(account, role, policy)

    def save(*statements):
        request = {"PolicyArn": policy, "PolicyDocument": document(*statements), "SetAsDefault": True}
        reply = {"PolicyVersion": {"VersionId": f"v{int(account.new_id()) + 1}"}}
        return account.called("iam", "CreatePolicyVersion", request, reply)

    return save


def consumers_role_narrowed(account, rng, name):
    queue, role = create_queue(account, name), iam.create_role(account, name)
    save, reads = rng.choice((_inline, _managed))(account, role), allow("sqs:*", queue)
    function = Function(account, name, role)
    yield 1
    granted = save(reads, _MAILS)
    mapping = Mapping(account, name, queue)
    yield LATER
    if rng.random() < 0.4:
        save(reads)
        return
    who = frozenset({function.arn, mapping.arn})
    harm = Harm(
        "stripped-in-use", role, (granted, save(_MAILS)), needs_past=True, is_critical=True, affected=who
    )
    account.change(role, faults=(harm,))
    yield rng.choice((5, LATER, LATER))
    account.change(role, faults=())
    if rng.random() < 0.5:
        mapping.delete()
    else:
        save(reads)


def rules_permission_removed(account, rng, name):
    function, rule = Function(account, name, iam.create_role(account, name)), arn("events", f"rule/{name}")

    def permit(statement, source):
        request = {"FunctionName": name, "StatementId": statement, "Action": "lambda:InvokeFunction"}
        caller = {"Principal": "events.amazonaws.com", "SourceArn": source}
        return account.called("lambda", "AddPermission", request | caller)

    def revoke(statement):
        return account.called("lambda", "RemovePermission", {"FunctionName": name, "StatementId": statement})

    granted = permit("rule", rule)
    permit("retired", f"{rule}-old")
    account.put(rule, live=True, warns=(function.arn,))
    account.called("events", "PutRule", {"Name": name, "ScheduleExpression": "rate(1 day)"})
    account.called("events", "PutTargets", {"Rule": name, "Targets": [{"Id": "1", "Arn": function.arn}]})
    yield LATER
    if rng.random() < 0.4:
        revoke("retired")
        return
    events, who = (granted, revoke("rule")), frozenset({rule})
    harm = Harm("stripped-in-use", function.arn, events, needs_past=True, is_critical=True, affected=who)
    account.change(function.arn, faults=(harm,))
    yield rng.choice((5, LATER, LATER))
    account.change(function.arn, faults=())
    permit("again", rule)


STORIES = (consumers_role_narrowed, rules_permission_removed)
