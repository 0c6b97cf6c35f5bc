"""The whole of Guardian, for a stack in the home region."""

from typing import cast

from aws_cdk import (
    Annotations,
    Aws,
    CfnOutput,
    CfnRule,
    CfnRuleAssertion,
    Duration,
    Environment,
    Fn,
    Stack,
    Stage,
    Token,
)
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_sns as sns
from aws_cdk import aws_sqs as sqs
from constructs import Construct

from guardian import __version__
from guardian.aws.install import BUS, DEAD_LETTER_QUEUE, INGEST, PARAMETER, Install
from guardian.handlers import sweep, waking
from guardian.handlers.runtime import Place
from guardian.model.arns import Arn
from guardian.model.errors import GuardianError
from guardian.model.times import MINUTE
from guardian.services import enabled
from guardian.services.service import Service
from guardian.settings import Settings, load

from . import access, alarms, encryption, events, regions
from .access import allow, own_arn
from .forwarding import ForwardingStack, publish
from .functions import Functions, consuming, schedule
from .holds import add_holds
from .table import appending, auditing, make_table, working

_INGEST_TIMEOUT = 30
_WORK_TIMEOUT = 3 * MINUTE
_TRIES = 5
_SWEEP_MEMORY = 384
"""In MB. The sweep mostly waits for its share of AWS's quotas, and Lambda bills that time by memory."""


class Guardian(Construct):
    """The table, queues, functions, rules and alarms. `settings` defaults to guardian.toml.

    It also adds a stack to the app for each region that forwards events.
    """

    def __init__(self, scope: Construct, id: str, *, settings: Settings | None = None) -> None:
        super().__init__(scope, id)
        self._settings = settings = settings or load()
        self._home = home = _home_of(Stack.of(self), settings)
        others = regions.listeners(settings, home)
        heard_here = others.pop(home)
        self._forwarding = tuple(others)
        access.apply_company_rules(self, settings.stack)

        self._key = encryption.key_for(self, settings.stack.kms_key, home)
        self.table = make_table(self, self._key)
        self.alarm_topic = alarms.alarm_topic(self, settings.alerts.topic_arn, self._key, home)
        existing = settings.alerts.topic_arn
        self.topic = sns.Topic.from_topic_arn(self, "Alerts", existing) if existing else self.alarm_topic
        alarms.subscribe(self.alarm_topic, settings.alerts.addresses, home)
        if existing and (elsewhere := Arn.parse(existing).region) != home:
            alarms.subscribe(self.topic, settings.alerts.addresses, elsewhere)
        self._add_queues()
        self.functions = self._add_functions()
        rules = events.Rules(self, heard_here, events.target(self.queue.queue_arn, self.dead_letters))
        rules.add_bus()
        rules.wait_for(self.queue, self.dead_letters)

        watches = alarms.watches(self.functions, self.queue, self.dead_letters)
        alarm_names = alarms.add_alarms(self, self.alarm_topic, watches, dashboard=settings.stack.dashboard)
        self.auditor_policy = self._add_auditor_policy()
        self._publish(rules, tuple(alarm_names))
        self.forwarding_stacks = [self._forward(region, services) for region, services in others.items()]

    def _add_queues(self) -> None:
        self.dead_letters = events.dead_letter_queue(self, self._key, self._home)
        self.queue = events.queue(
            self,
            "Events",
            self._key,
            visibility=Duration.seconds(6 * _INGEST_TIMEOUT),
            dead_letters=sqs.DeadLetterQueue(queue=self.dead_letters, max_receive_count=_TRIES),
        )
        events.admit_rules(self.queue, self._home)
        # A wake is never retried: the message expires before it becomes visible again.
        lifetime = Duration.seconds(_WORK_TIMEOUT)
        self._wakes = events.queue(self, "Wakes", self._key, retention=lifetime, visibility=lifetime)
        access.acknowledge(self._wakes, "SQS3", "A wake holds nothing. The schedule makes up for a lost one.")

    def _add_functions(self) -> dict[str, lambda_.Function]:
        place = Place(
            account=Aws.ACCOUNT_ID,
            region=self._home,
            table=self.table.table_name,
            topic_arn=self.topic.topic_arn,
            wake_queue_url=self._wakes.queue_url,
            forwarding_regions=self._forwarding,
        )
        functions = Functions(self, self._settings, place, self._key)
        self._add_ingest(functions)
        self._add_work(functions, add_holds(self, self._settings, functions, self.table, self._key))
        self._add_sweep(functions)
        return functions.by_job

    def _add_ingest(self, functions: Functions) -> None:
        statements = [*appending(self.table), consuming(self.queue), self._waking()]
        function = functions.add(INGEST, "stores events", statements, timeout=_INGEST_TIMEOUT)
        function.add_event_source_mapping(
            "Events",
            event_source_arn=self.queue.queue_arn,
            report_batch_item_failures=True,
            max_concurrency=5,
        )

    def _add_work(self, functions: Functions, for_holds: list[iam.PolicyStatement]) -> None:
        kinds = enabled(self._settings.services).catalog.kinds
        reads = [*access.reads(kinds), *access.weighing(kinds)]
        sending = list(access.sending(self._settings.alerts, self.topic.topic_arn, self._home))
        own = [*working(self.table, "dynamodb:ConditionCheckItem"), consuming(self._wakes), self._waking()]
        statements = [*own, *reads, *sending, *for_holds]
        function = functions.add("work", "judges what is due, and alerts", statements, timeout=_WORK_TIMEOUT)
        function.add_event_source_mapping("Wakes", event_source_arn=self._wakes.queue_arn, max_concurrency=2)
        schedule(function, waking.SCHEDULE)
        reason = "It reads whatever an event names, and a Slack secret may be under any key."
        access.acknowledge_wildcards(self.node.find_child("Work"), [*reads, *sending], reason)

    def _add_sweep(self, functions: Functions) -> None:
        kinds = enabled(self._settings.services).catalog.kinds
        reads = [*access.reads(kinds, discover=True), access.checking_trails(), events.checking_rules()]
        statements = [*working(self.table), self._waking(), self._finding_the_stacks(), *reads]
        taking = ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:ReceiveMessage"]
        statements += [
            allow(taking, self.dead_letters.queue_arn),
            allow(["sqs:SendMessage"], self.queue.queue_arn),
        ]
        queues = [own_arn("sqs", region, DEAD_LETTER_QUEUE) for region in (self._home, *self._forwarding)]
        statements.append(allow(["sqs:GetQueueAttributes", "sqs:GetQueueUrl"], *queues))
        function = functions.add(
            "sweep", "finds what events missed", statements, timeout=2 * sweep.SCHEDULE, memory=_SWEEP_MEMORY
        )
        schedule(function, sweep.SCHEDULE)
        access.acknowledge_wildcards(self.node.find_child("Sweep"), reads, "It reads the whole account.")

    def _waking(self) -> iam.PolicyStatement:
        return allow(["sqs:SendMessage"], self._wakes.queue_arn)

    def _finding_the_stacks(self) -> iam.PolicyStatement:
        parameters = [own_arn("ssm", r, f"parameter{PARAMETER}") for r in (self._home, *self._forwarding)]
        return allow(["ssm:GetParameter"], *parameters)

    def _add_auditor_policy(self) -> iam.ManagedPolicy:
        return iam.ManagedPolicy(
            self,
            "Auditors",
            description="Reads Guardian's findings, history and settings, and changes nothing",
            path=self._settings.stack.role_path,
            statements=[
                *auditing(self.table),
                self._finding_the_stacks(),
                allow(["lambda:GetFunctionConfiguration"], self.functions[INGEST].function_arn),
                *encryption.using(self._key, self._home, "dynamodb", write=False),
            ],
        )

    def _publish(self, rules: events.Rules, alarm_names: tuple[str, ...]) -> None:
        install = Install(
            home_region=self._home,
            version=__version__,
            table=self.table.table_name,
            topic_arn=self.topic.topic_arn,
            queue_url=self.queue.queue_url,
            wake_queue_url=self._wakes.queue_url,
            dead_letter_queue_url=self.dead_letters.queue_url,
            bus_name=BUS,
            rules=rules.names,
            functions={job: function.function_name for job, function in self.functions.items()},
            forwarding_regions=self._forwarding,
            alarm_topic_arn=self.alarm_topic.topic_arn,
            alarms=alarm_names,
        )
        publish(self, install, rules)
        CfnOutput(self, "TopicArn", key="AlertTopic", value=self.topic.topic_arn)
        CfnOutput(self, "AlarmTopicArn", key="AlarmTopic", value=self.alarm_topic.topic_arn)
        CfnOutput(self, "AuditorsArn", key="AuditorPolicy", value=self.auditor_policy.managed_policy_arn)

    def _forward(self, region: str, services: list[Service]) -> ForwardingStack:
        home = Stack.of(self)
        stack = ForwardingStack(
            cast(Stage, Stage.of(self)),
            f"{home.node.id}-{region}",
            settings=self._settings.stack,
            services=services,
            home=self._home,
            env=Environment(
                account=None if Token.is_unresolved(home.account) else home.account, region=region
            ),
        )
        stack.add_stack_dependency(home, "The bus must be there before events are sent to it")
        return stack


def _home_of(stack: Stack, settings: Settings) -> str:
    if Token.is_unresolved(stack.region):
        # The home region decides which regions get a forwarding stack, so it must be known at synth.
        home = regions.home_region(settings)
        message = f"Stack {stack.node.id} has no region, so Guardian is made for {home}. Give it an `env`."
        Annotations.of(stack).add_warning_v2("guardian:region", message)
        is_home = CfnRuleAssertion(
            assert_=Fn.condition_equals(Aws.REGION, home), assert_description=f"Deploy this to {home}."
        )
        CfnRule(stack, "GuardianRegion", assertions=[is_home])
        return home
    if settings.home_region not in (None, stack.region):
        raise GuardianError(
            f"`home_region` is {settings.home_region}, but stack {stack.node.id} is in {stack.region}."
        )
    return stack.region
