"""Policies that a plan empties, overwrites or leaves bound to a role that it replaces."""

from testkit.account_log import QUEUE, QUEUE_URL, UUID, allowing
from testkit.plans import Plan, arn, role

TOPIC = arn("sns", "orders")
POLICY = {"id": QUEUE_URL, "queue_url": QUEUE_URL, "policy": allowing("sqs:SendMessage")}
SUBSCRIPTION = {"arn": f"{TOPIC}:{UUID}", "topic_arn": TOPIC, "protocol": "sqs", "endpoint": QUEUE}


def rules_in(found):
    return [" ".join(each.split()[:2]) for each in found]


def subscribed(how):
    plan = Plan()
    plan.keep("aws_sqs_queue.jobs", {"arn": QUEUE, "name": "jobs", "url": QUEUE_URL})
    getattr(plan, how)("aws_sns_topic_subscription.jobs", SUBSCRIPTION)
    plan.delete("aws_sqs_queue_policy.old", POLICY)
    return plan


def test_a_queue_policy_is_deleted_under_a_subscription(verdicts):
    assert rules_in(verdicts(subscribed("keep"))) == ["stripped-in-use critical"]
    assert verdicts(subscribed("delete")) == []


def test_a_queue_policy_that_changes_its_address_may_be_emptied_last(verdicts):
    plan = subscribed("keep")
    plan.create("aws_sqs_queue_policy.new", POLICY)
    assert [each.split()[:2] for each in verdicts(plan)] == [["name-conflict", "critical"]]


def test_a_trust_policy_that_is_not_saved_again_stays_on_the_replaced_role(verdicts):
    trust = allowing("sts:AssumeRole", Principal={"AWS": arn("iam", "role/nodes")})
    plan = Plan()
    plan.replace("aws_iam_role.nodes", role("nodes"), {"path": "/"})
    plan.keep("aws_iam_role.app", role("app", assume_role_policy=trust))
    assert rules_in(verdicts(plan)) == ["replaced-in-use warning"]


def test_an_upgrade_leaves_kube_proxy_three_versions_behind(verdicts):
    def upgraded_to(version):
        plan = Plan()
        cluster = {"arn": arn("eks", "cluster/prod"), "name": "prod", "version": "1.31"}
        plan.update("aws_eks_cluster.prod", cluster, {"version": version})
        addon = {"cluster_name": "prod", "addon_name": "kube-proxy", "addon_version": "v1.29.0-eksbuild.1"}
        plan.keep("aws_eks_addon.proxy", addon)
        return plan

    assert rules_in(verdicts(upgraded_to("1.32"))) == ["left-behind warning"]
    assert verdicts(upgraded_to("1.31")) == []
