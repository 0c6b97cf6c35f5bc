"""Auto Scaling groups, and the target groups that they launch into."""

from tests.simulation.account import Harm, arn
from tests.simulation.services import LATER, ec2, iam

_GROUPS = arn("autoscaling", "autoScalingGroup:id:autoScalingGroupName/")


def create_target_group(account, name):
    target_group = arn("elasticloadbalancing", f"targetgroup/{name}/{account.new_id()}")
    account.put(target_group)
    return target_group


def delete_target_group(account, target_group):
    account.drop(target_group)
    account.called("elbv2", "DeleteTargetGroup", {"TargetGroupArn": target_group})


def _specification(template, version):
    return {"LaunchTemplateId": template.id, "Version": str(version)}


class Group:
    def __init__(self, account, name, template, version, targets=(), by_name=False):
        self.account, self.name, self.arn = account, name, _GROUPS + name
        account.put(self.arn, live=True, targets=targets, coming=())
        self._changed(launch=(template, version))
        named = {"LaunchTemplateName": template.name, "Version": str(version)}
        launch = named if by_name else _specification(template, version)
        self._called(
            "CreateAutoScalingGroup",
            {"MinSize": 1, "MaxSize": 4, "LaunchTemplate": launch, "TargetGroupARNs": list(targets)},
        )

    @property
    def now(self):
        return self.account.get(self.arn)

    def _changed(self, **fields):
        self.account.change(self.arn, **fields)
        template, version = self.now.launch
        self.account.change(self.arn, needs=(*template.needs(version), *self.now.targets, *self.now.coming))

    def _called(self, name, request, reply=None):
        self.account.called("autoscaling", name, {"AutoScalingGroupName": self.name, **request}, reply)

    def launch_from(self, template, version):
        self._changed(launch=(template, version))
        self._called("UpdateAutoScalingGroup", {"LaunchTemplate": _specification(template, version)})

    def attach(self, target_group):
        self._changed(targets=(*self.now.targets, target_group))
        self._called("AttachLoadBalancerTargetGroups", {"TargetGroupARNs": [target_group]})

    def detach(self, target_group):
        self._changed(targets=tuple(each for each in self.now.targets if each != target_group))
        self._called("DetachLoadBalancerTargetGroups", {"TargetGroupARNs": [target_group]})

    def refresh(self, template, version, outcome="Succeeded"):
        identifier, desired = self.account.new_id(), {"LaunchTemplate": _specification(template, version)}
        detail = {"AutoScalingGroupName": self.name, "InstanceRefreshId": identifier}
        self._changed(coming=template.needs(version))
        self._called(
            "StartInstanceRefresh", {"DesiredConfiguration": desired}, {"InstanceRefreshId": identifier}
        )
        self.account.announced("autoscaling", "EC2 Auto Scaling Instance Refresh Started", detail)
        yield 240
        self._changed(coming=())
        if outcome == "Succeeded":
            self._changed(launch=(template, version), faults=())
        elif outcome != "Cancelled":
            self._changed(faults=(Harm("update-failed", self.arn),))
        self.account.announced("autoscaling", f"EC2 Auto Scaling Instance Refresh {outcome}", detail)

    def drain(self):
        self._changed(doomed=True)
        self._called("UpdateAutoScalingGroup", {"MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0})

    def delete(self):
        self._changed(live=False)
        self._called("DeleteAutoScalingGroup", {})
        self.account.lingers(self.arn, Status="Delete in progress")
        yield 60
        self.account.vanishes(self.arn)


def _template(account, name):
    return ec2.Template(account, name, iam.create_profile(account, name, iam.create_role(account, name)))


def group_loses_what_it_launches(account, rng, name):
    template = _template(account, name)
    version = rng.choice((1, "$Latest", "$Default"))
    group = Group(account, name, template, version, by_name=rng.random() < 0.3)
    yield LATER
    template.spoil(rng, 1)
    yield LATER
    group.launch_from(_template(account, f"{name}-v2"), 1)


def new_image_for_a_group(account, rng, name):
    template = _template(account, name)
    version = rng.choice((1, "$Latest", "$Default"))
    group = Group(account, name, template, version)
    yield LATER
    number = template.add_version()
    yield 2
    if version == 1 or rng.random() < 0.5:
        template.make_default(number)
        if rng.random() < 0.5:
            group.launch_from(template, number)
        yield 2
        if rng.random() < 0.5:
            template.delete_version(1)
            yield LATER
            group.launch_from(template, number)
            return
    ec2.deregister(account, template.images[0])
    yield LATER
    group.launch_from(template, number)


def newest_version_withdrawn(account, rng, name):
    template = ec2.Template(account, name)
    template.add_version()
    yield 2
    Group(account, name, template, "$Latest")
    yield LATER
    template.delete_version(2)
    yield rng.choice((0, 5))
    image = rng.choice(template.images)
    ec2.switch_image(account, image, on=False)
    yield LATER
    ec2.switch_image(account, image, on=True)


def template_recreated(account, rng, name):
    old = ec2.Template(account, name)
    group = Group(account, name, old, "$Latest", by_name=True)
    yield LATER
    old.delete()
    yield rng.choice((0, 2))
    new = ec2.Template(account, name)
    yield rng.choice((2, LATER))
    group.launch_from(new, "$Latest")


def target_group_replaced(account, rng, name):
    old = create_target_group(account, name)
    group = Group(account, name, ec2.Template(account, name), 1, (old,))
    yield LATER
    delete_target_group(account, old)
    yield rng.choice((0, 5, LATER))
    group.attach(create_target_group(account, name))
    group.detach(old)


def instance_refresh(account, rng, name):
    template = ec2.Template(account, name)
    group = Group(account, name, template, 1)
    yield LATER
    outcome = rng.choice(("Succeeded", "Succeeded", "Failed", "Rollback Succeeded", "Cancelled"))
    yield from group.refresh(template, template.add_version(), outcome)
    if rng.random() < 0.5:
        ec2.deregister(account, template.images[0])
    if outcome != "Succeeded":
        yield LATER
        yield from group.refresh(template, 2)


def drained_teardown(account, rng, name):
    template = _template(account, name)
    (role,) = account.get(template.profile).needs
    group = Group(account, name, template, "$Latest")
    yield LATER
    iam.detach(account, role)
    group.drain()
    yield rng.choice((20, 300, 600))
    yield from group.delete()
    template.delete()
    iam.empty_profile(account, template.profile)
    iam.delete_profile(account, template.profile)
    iam.delete_role(account, role)


STORIES = (
    group_loses_what_it_launches,
    new_image_for_a_group,
    newest_version_withdrawn,
    template_recreated,
    target_group_replaced,
    instance_refresh,
    drained_teardown,
)
