"""Groups, clusters, roles and keys under an engine that can read AWS."""

import dataclasses
import importlib
import time

import pytest

from guardian import services
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.observe import observe
from guardian.engine.schedule import judge_due
from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.facts import Gone
from guardian.model.findings import Severity
from guardian.model.times import MINUTE
from guardian.services import ec2, iam
from guardian.services.iam.resource_policies import OF_A_RESOURCE
from guardian.store import findings
from guardian.store.sqlite import SqliteStore
from guardian.sweep.scan import scan
from guardian.trail.records import parse_event
from testkit import fleet
from testkit.emulator import ACCOUNT, REGION

OURS = ("autoscaling", "ec2", "eks", "elasticloadbalancing", "iam", "kms", "secretsmanager")


class Watch:
    def __init__(self, shim, store):
        self.shim, self.ahead = shim, 0
        shim.clock = lambda: time.time() + self.ahead
        aws = BotoAws(account=ACCOUNT, region=REGION)
        self.engine = Engine(store=store, services=services.enabled(), clock=shim.clock, aws=aws)

    def catch_up(self):
        """Take the events so far, and let five minutes pass. Returns the harms."""
        ingest(self.engine, map(parse_event, self.shim.events()))
        self.shim.forget()
        for _ in range(3):
            self.ahead += 100
            assert not judge_due(self.engine).faults
        stored = (record.finding for record in findings.everything(self.engine.store))
        return [finding for finding in stored if finding.severity is not Severity.INFO]


@pytest.fixture
def watch(shimmed):
    with SqliteStore(None) as store:
        yield Watch(shimmed, store)


def test_a_healthy_account_is_silent_and_each_kind_makes_exactly_its_actions(watch, shimmed):
    for name in OURS:
        importlib.import_module(f"testkit.populate.{name}").populate(shimmed)
    made = {}

    class Counted:
        account = ACCOUNT

        def __init__(self, purpose):
            self.actions = made.setdefault(purpose, set())

        def call(self, service, region, operation, **params):
            self.actions.add(f"{'elasticloadbalancing' if service == 'elbv2' else service}:{operation}")
            return watch.engine.aws.call(service, region, operation, **params)

    def counted(kind):
        def through(field):
            function = getattr(kind, field)
            return function and (lambda _, *rest: function(Counted((kind.name, field)), *rest))

        return dataclasses.replace(kind, read=through("read"), discover=through("discover"))

    ours = [service for service in services.enabled() if service.name in OURS]
    counting = type(services.enabled())(
        dataclasses.replace(service, kinds=tuple(map(counted, service.kinds))) for service in ours
    )
    engine = dataclasses.replace(watch.engine, services=counting, at_once=True)
    ingest(engine, map(parse_event, shimmed.events()))
    watch.ahead += MINUTE
    result = scan(engine, [REGION])

    assert (result.findings, result.unread) == ([], [])
    # A resource's own policy is read only when a role has lost a permission, which none has here.
    for kind in (kind for service in ours for kind in service.kinds if kind is not OF_A_RESOURCE):
        assert made.get((kind.name, "read"), set()) == set(kind.actions), kind.name
        assert made.get((kind.name, "discover"), set()) == set(kind.discover_actions), kind.name


def test_a_failed_addon_update_is_raised_until_another_lands(watch, shimmed):
    eks, addon = shimmed.client("eks"), {"clusterName": "prod", "addonName": "coredns"}
    fleet.cluster(shimmed, "prod")
    eks.create_addon(**addon, addonVersion="v1")
    watch.catch_up()
    shimmed.eks_parts.next_update("prod/coredns", fails=True, seconds=120)
    eks.update_addon(**addon, addonVersion="v2")
    [finding] = watch.catch_up()
    assert finding.confirmed
    assert finding.title == (
        "The update of add-on coredns of cluster prod to v2 failed, and left it on v1: "
        "ConfigurationConflict: Conflicts found"
    )
    eks.update_addon(**addon, addonVersion="v2")
    assert [each.status for each in watch.catch_up()] == ["resolved"]


def test_a_refresh_is_followed_by_reads_ahead_of_its_state_event(watch, shimmed):
    fleet.group(shimmed, "web", fleet.template(shimmed, "web", ImageId=fleet.image(shimmed, "web")))
    watch.catch_up()
    for fails, status in ((True, "open"), (False, "resolved")):
        shimmed.autoscaling.next_update("web", fails=fails, seconds=120)
        shimmed.client("autoscaling").start_instance_refresh(AutoScalingGroupName="web")
        assert [(each.rule, each.status) for each in watch.catch_up()] == [("update-failed", status)]


def test_a_busy_role_is_no_news(watch, shimmed):
    role = fleet.role(shimmed, "busy")
    fleet.use_role(shimmed, role)
    first = observe(watch.engine, role)
    fleet.use_role(shimmed, role)
    assert (first.has_news, observe(watch.engine, role).has_news) == (True, False)
    midnight = 1_772_409_600
    assert iam.roles.used(midnight + 1) == iam.roles.used(midnight + 86_399)


def test_a_roles_boundary_is_kept_current(watch, shimmed):
    role, boundary = fleet.role(shimmed, "bounded"), "arn:aws:iam::aws:policy/PowerUserAccess"

    def known():
        watch.catch_up()
        return watch.engine.graph().timeline(role).values().get(iam.BOUNDARY)

    watch.catch_up()
    shimmed.client("iam").put_role_permissions_boundary(RoleName="bounded", PermissionsBoundary=boundary)
    assert known() == boundary
    shimmed.client("iam").delete_role_permissions_boundary(RoleName="bounded")
    assert known() is None


def test_the_gate_is_told_which_template_a_name_stands_for(watch, shimmed):
    template = fleet.template(shimmed, "web")

    def gone(operation, **request):
        where = {"service": "ec2", "account": ACCOUNT, "region": REGION}
        call = Call(id="1", at=1, name=operation, request=request, **where)
        reply = ec2.SERVICE.foresee[operation](watch.engine.aws, call)
        said = ec2.SERVICE.calls[operation](
            Call(id="1", at=1, name=operation, request=request, response=reply, **where)
        )
        return [arn.rpartition("/")[2] for arn, says in said if isinstance(says, Gone)]

    assert gone("DeleteLaunchTemplate", launchTemplateName="web") == [template]
    assert gone("DeleteLaunchTemplateVersions", launchTemplateName="web", versions=["1", "2"]) == [
        f"{template}:2"
    ]
    shimmed.deny("ec2:DescribeLaunchTemplates")
    with pytest.raises(AwsError):
        gone("DeleteLaunchTemplate", launchTemplateName="web")


def test_a_deleted_role_takes_over_from_its_profile_only_until_it_is_back(watch, shimmed):
    roles, profile = shimmed.client("iam"), fleet.profile(shimmed, "nodes")
    data = {"ImageId": fleet.image(shimmed, "nodes"), "IamInstanceProfile": {"Name": "nodes"}}
    fleet.group(shimmed, "workers", fleet.template(shimmed, "nodes", **data))
    assert watch.catch_up() == []
    roles.delete_role_policy(RoleName="nodes", PolicyName="work")
    roles.remove_role_from_instance_profile(InstanceProfileName="nodes", RoleName="nodes")
    roles.delete_role(RoleName="nodes")
    [finding] = watch.catch_up()
    assert (finding.resource, finding.confirmed) == (f"arn:aws:iam::{ACCOUNT}:role/nodes", True)
    role = fleet.role(shimmed, "nodes")
    assert {each.resource: each.status for each in watch.catch_up()} == {role: "resolved", profile: "open"}
