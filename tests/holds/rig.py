"""An account on the shim, with the deployed engine and controller, on a clock that tests move."""

import time
from functools import partial

from guardian import services
from guardian.alerts import routing
from guardian.aws import BotoAws
from guardian.engine.engine import Engine
from guardian.engine.ingest import ingest
from guardian.engine.observe import observe
from guardian.engine.schedule import judge_due
from guardian.holds.controller import keep
from guardian.holds.events import listened
from guardian.holds.listing import listed
from guardian.holds.tagging import Tagger
from guardian.holds.triggers import followups
from guardian.model.times import DAY
from guardian.settings import parse
from guardian.store import findings, outbox
from guardian.trail.records import parse_event
from testkit import emulator
from testkit.emulator import ACCOUNT, REGION

KEY = "guardian:hold"
TAG = {"Key": KEY, "Value": "in-use"}
ENFORCE = 'mode = "enforce"\nroles = true\n'
EXPLICIT = (
    "is not authorized to perform: {} on resource: {} with an explicit deny in an identity-based policy"
)


def role(name):
    return f"arn:aws:iam::{ACCOUNT}:role/{name}"


def function(name):
    return f"arn:aws:lambda:{REGION}:{ACCOUNT}:function:{name}"


def sagemaker(resource):
    return f"arn:aws:sagemaker:{REGION}:{ACCOUNT}:{resource}"


class Rig:
    def __init__(self, shim, store, *, is_live=False):
        """`is_live` keeps to the real clock, for tests that also run a command."""
        self.shim, self.store, self.is_live = shim, store, is_live
        # Ahead of the emulator's own clock, so that nothing seems to be made in the future.
        self.now = float(int(time.time()) + 3)
        self.clock = shim.clock = time.time if is_live else lambda: self.now
        self.aws = BotoAws(account=ACCOUNT, region=REGION, session=emulator.session())
        self.tagger = Tagger(self.aws)
        self.iam, self.sagemaker = shim.client("iam"), shim.client("sagemaker")
        self._taken = 0
        self.configure(ENFORCE)

    def configure(self, holds):
        self.settings = parse(f'home_region = "{REGION}"\n[holds]\n{holds}')

    @property
    def engine(self):
        return Engine(
            store=self.store,
            services=services.enabled(),
            clock=self.clock,
            aws=self.aws,
            route=partial(routing.destinations, self.settings.alerts),
            retention=400 * DAY,
            followups=followups(self.settings),
        )

    def sleep(self, seconds):
        self.now += seconds

    def judge(self):
        """Deliver the events that the stack listens for, and judge."""
        heard = {(s.name, name) for s in listened(self.settings) for name in (*s.calls, *s.state_events)}
        events = self.shim.events()
        calls = [parse_event(event) for event in events[self._taken :]]
        self._taken = len(events)
        ingest(self.engine, [call for call in calls if (call.service, call.name) in heard])
        progress = judge_due(self.engine)
        assert not progress.faults
        return progress.next_due

    def run_judge(self, seconds):
        """Let time pass with the controller asleep."""
        self.judge()
        self.sleep(seconds)
        self.judge()

    def keep(self):
        outcome = keep(self.engine, self.settings, self.tagger)
        assert not outcome.faults
        return outcome

    def run(self, seconds=0):
        end = self.now + seconds
        while True:
            due = self.judge()
            if (outcome := self.keep()).reconciled:
                continue
            if self.now >= end or self.is_live:
                return
            self.now = max(self.now, min(due, outcome.next_due, end))

    def lose_events(self):
        self._taken = len(self.shim.events())

    def sweep(self, *arns):
        for arn in arns:
            observe(self.engine, arn)

    def function(self, name="orders", on="v1", **role_options):
        """A function on a role, which is made if need be."""
        self.role(on, **role_options)
        emulator.create_function(self.shim, name, self.iam.get_role(RoleName=on)["Role"]["Arn"])

    def role(self, name, **options):
        if name not in [each["RoleName"] for each in self.shim.upstream.client("iam").list_roles()["Roles"]]:
            trust = '{"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sts:AssumeRole"}]}'
            self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust, **options)

    def move(self, name="orders", to="v2"):
        self.role(to)
        self.shim.client("lambda").update_function_configuration(FunctionName=name, Role=role(to))

    def config(self, name, model):
        if model not in [each["ModelName"] for each in self.sagemaker.list_models()["Models"]]:
            self.role("ml")
            self.sagemaker.create_model(
                ModelName=model, ExecutionRoleArn=role("ml"), PrimaryContainer={"Image": "image"}
            )
        variant = {"ModelName": model, "InitialInstanceCount": 1, "InstanceType": "ml.m5.large"}
        self.sagemaker.create_endpoint_config(
            EndpointConfigName=name, ProductionVariants=[{"VariantName": "all", **variant}]
        )

    def endpoint(self, name="ranker", config="c1", model="m1"):
        self.config(config, model)
        self.sagemaker.create_endpoint(EndpointName=name, EndpointConfigName=config)

    def untag(self, name="v1"):
        """As Terraform does with a tag that it does not know."""
        self.iam.untag_role(RoleName=name, TagKeys=[KEY])

    @property
    def tagged(self):
        """The names of all that carries the tag, asked of the emulator itself."""
        iam, ml = self.shim.upstream.client("iam"), self.shim.upstream.client("sagemaker")
        names = [each["RoleName"] for each in iam.list_roles()["Roles"]]
        tags = {name: iam.list_role_tags(RoleName=name)["Tags"] for name in names}
        arns = [each["ModelArn"] for each in ml.list_models()["Models"]]
        arns += [each["EndpointConfigArn"] for each in ml.list_endpoint_configs()["EndpointConfigs"]]
        tags |= {arn.rpartition("/")[2]: ml.list_tags(ResourceArn=arn)["Tags"] for arn in arns}
        return {name for name, found in tags.items() if TAG in found}

    @property
    def states(self):
        return {hold.resource.rpartition("/")[2]: hold.state for hold in listed(self.engine)}

    @property
    def findings(self):
        return [record.finding for record in findings.everything(self.store)]

    @property
    def alerts(self):
        return [alert.finding for alert in outbox.all_waiting(self.store)]

    def count(self, action):
        return sum(call.action == action for call in self.shim.calls)
