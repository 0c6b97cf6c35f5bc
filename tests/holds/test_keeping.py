"""Exactly what is in use is held."""

import pytest

from guardian.holds.triggers import followups
from guardian.model.times import HOUR
from guardian.store import holds as stored
from guardian.store import timers
from tests.holds.rig import ENFORCE, TAG, function, role, sagemaker


def test_a_hold_follows_its_user_without_waiting_for_the_settling_period(held):
    held.move()
    held.run(5)
    assert held.tagged == {"v2"}
    held.run(200)
    assert [key for key, _ in stored.everything(held.store)] == [role("v2")]
    assert held.findings == []


def test_a_hold_stands_until_the_last_user_has_left(held):
    held.function("billing")
    held.run(20)
    held.move("orders")
    held.run(20)
    assert held.tagged == {"v1", "v2"}
    held.shim.client("lambda").delete_function(FunctionName="billing")
    held.run(5)
    assert held.tagged == {"v2"}


@pytest.mark.parametrize(("fails", "left"), [(False, {"c2", "m2"}), (True, {"c1", "m1"})])
def test_an_endpoint_holds_both_configs_while_it_updates(rig, fails, left):
    rig.configure('mode = "enforce"')
    rig.endpoint()
    rig.run(30)
    assert rig.tagged == {"c1", "m1"}
    rig.config("c2", "m2")
    rig.shim.sagemaker.next_update("ranker", running=True, fails=fails)
    rig.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="c2")
    rig.run(30)
    assert rig.tagged == {"c1", "m1", "c2", "m2"}
    rig.shim.sagemaker.finish("ranker")
    rig.run(2)
    assert rig.tagged == left


def test_a_model_stays_held_when_a_lost_update_leads_back_to_it(rig):
    rig.endpoint()
    rig.run(120)
    rig.config("c2", "m1")
    rig.sagemaker.update_endpoint(EndpointName="ranker", EndpointConfigName="c2")
    rig.lose_events()
    rig.shim.deny("sagemaker:DescribeEndpointConfig")
    rig.sleep(30)
    rig.sweep(sagemaker("endpoint/ranker"))
    rig.run(5)
    assert "m1" in rig.tagged
    rig.shim.allow()
    rig.run(120)
    assert rig.tagged == {"c2", "m1", "ml"}
    assert rig.count("sagemaker:DeleteTags") == 1


def test_a_failed_read_never_lifts_even_after_the_graph_has_forgotten_the_user(held):
    held.shim.client("lambda").delete_function(FunctionName="orders")
    held.shim.deny("lambda:Get*")
    held.run(3 * HOUR)
    assert held.tagged == {"v1"}
    assert "AccessDenied" in stored.load(held.store, role("v1")).trouble
    held.shim.allow()
    held.run(HOUR)
    assert held.tagged == set()


def test_events_alone_never_lift(held):
    held.shim.client("lambda").delete_function(FunctionName="orders")
    held.judge()
    held.function()
    held.lose_events()
    held.run(120)
    assert held.tagged == {"v1"}
    assert held.count("iam:UntagRole") == 0


def test_it_looks_again_after_lifting(held):
    class Overtaken:
        tag = held.tagger.tag

        def untag(self, arn, untag=held.tagger.untag):
            held.function("billing")
            held.judge()
            held.store.write(deletes=[timers.HOLDS.key_of(role("v1"), 0)])
            untag(arn)

    held.tagger = Overtaken()
    held.move()
    held.run(5)
    assert held.count("iam:UntagRole") == 1
    assert held.tagged == {"v1", "v2"}


def test_a_stray_tag_that_a_sweep_sees_is_taken_off(held):
    held.role("spare")
    held.iam.tag_role(RoleName="spare", Tags=[TAG])
    held.lose_events()
    held.sweep(role("spare"))
    held.run(1)
    assert held.tagged == {"v1"}


def test_a_refused_write_is_tried_again_and_reported_once_it_lasts(rig):
    rig.shim.deny("iam:TagRole")
    rig.function()
    rig.run(10)
    assert rig.states == {"v1": "placing"}
    rig.run(600)
    assert rig.count("iam:TagRole") < 20
    rig.sleep(900)
    rig.judge()
    assert list(rig.keep().stuck) == [role("v1")]
    rig.shim.allow()
    rig.run(900)
    assert (rig.tagged, rig.states) == ({"v1"}, {"v1": "held"})


def test_a_hold_that_stands_costs_nothing(held):
    held.function("billing")
    held.judge()
    assert not followups(held.settings)(held.engine.context(role("v1")))
    assert not followups(held.settings)(held.engine.context(function("orders")))
    held.run(13 * HOUR)
    assert held.count("iam:TagRole") == held.count("iam:UntagRole") == 0


def test_with_holds_off_nothing_is_written(rig):
    rig.configure("")
    rig.function()
    rig.run(60)
    assert (rig.tagged, list(timers.HOLDS.in_order(rig.store)), stored.survey(rig.store)) == (set(), [], None)


def test_each_change_of_settings_reaches_a_quiet_account(rig):
    rig.configure("")
    rig.function("orders", "Prod-orders", Tags=[{"Key": "env", "Value": "prod"}])
    rig.function("trial", "dev-trial")
    rig.endpoint()
    rig.run(120)
    for holds, tagged in [
        ('mode = "dry-run"\nroles = true', set()),
        ('mode = "enforce"', {"c1", "m1"}),
        (ENFORCE + "configs_and_models = false", {"Prod-orders", "dev-trial", "ml"}),
        (ENFORCE + 'names = ["prod-*", "model/*"]', {"Prod-orders", "m1"}),
        (ENFORCE + f'names = ["{role("dev-*")}"]', {"dev-trial"}),
        (ENFORCE + 'tags = {env = "pro*"}', {"Prod-orders"}),
        (ENFORCE + 'tags = {env = "prod"}\nnames = ["dev-*"]', set()),
    ]:
        rig.configure(holds)
        rig.run(1)
        assert rig.tagged == tagged, holds


def test_roles_of_aws_and_of_guardian_are_left_alone(rig):
    rig.function("a", "AWSReservedSSO_Admin_0123")
    rig.function("b", "linked", Path="/aws-service-role/")
    rig.function("c", "guardian-work", Tags=[{"Key": "guardian:own", "Value": "true"}])
    rig.function("d", "ours", Path="/team/")
    rig.run(5)
    assert rig.tagged == {"ours"}
