"""The drill's steps. One that fails names the likely cause, and the command to run next."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from guardian import services
from guardian.alerts import routing
from guardian.aws.sessions import chosen
from guardian.drill.beliefs import disagreements
from guardian.drill.checklist import Failed, Skipped, Step
from guardian.drill.props import Props
from guardian.model.commands import guardian_command
from guardian.model.errors import AwsError
from guardian.model.findings import Rule, Severity, Status
from guardian.model.times import spoken
from guardian.store import deliveries, findings, history, holds, resources
from guardian.store.findings import Record
from guardian.store.table import Store

T = TypeVar("T")

_POLL_SECONDS = 0.5
_DELETE_ROLE = """import sys, botocore.session
botocore.session.Session(profile=sys.argv[1] or None).create_client("iam").delete_role(RoleName=sys.argv[2])
"""
"""The role still has its policy, so if the call gets past the gate, AWS refuses it too."""


@dataclass
class Drill:
    props: Props
    store: Store | None
    """None if no stack is deployed."""
    wait: float
    _record: Record | None = None

    def steps(self) -> Iterator[Step]:
        yield Step("create", self._create)
        yield Step("gate", self._gate, ["create"])
        if self.store is None:
            return
        events = ["function-event", "role-event"]
        yield Step("function-event", self._function_event, ["create"])
        yield Step("role-event", partial(self._role_event, "harmed", "PutRolePolicy"), ["create"])
        yield Step("facts", self._facts, events)
        yield Step("hold", self._hold, events)
        yield Step("delete", self._delete, events)
        yield Step("finding", self._finding, ["delete"])
        yield Step("confirmed", self._confirmed, ["finding"])
        for name in self.props.settings.alerts.destinations:
            yield Step(f"alert {name}", partial(self._told, name), ["finding"])
        yield Step("restore", self._restore, ["finding"])
        yield Step("resolved", self._resolved, ["restore"])
        yield Step("healthy-swap", self._silent, ["finding"])

    def _create(self) -> str:
        self.props.make()
        return f"Made three roles and two functions, named {self.props.stem}-*."

    def _gate(self) -> str:
        name, command = (
            self.props.name("harmed"),
            [sys.executable, "-c", _DELETE_ROLE, chosen().profile or ""],
        )
        done = self._guardian("run", "--wait", "3s", "--region", self.props.region, "--", *command, name)
        if not (
            done.returncode
            and f"function {name}" in done.stderr.lower()
            and "DeleteConflict" not in done.stderr
        ):
            cause = "A denied read, an [[allow]] entry or a proxy may be the cause. It ended with:"
            last = done.stderr.strip().rpartition("\n")[2]
            raise self._failure(
                f"The gate did not refuse for the role's user. {cause} {last}", "uses", f"role/{name}"
            )
        return "It refused to delete a role in use, and named the function."

    def _function_event(self) -> str:
        cause = "No trail logs this region, a rule is off, or the ingest function fails."
        return self._event(self.props.function_arn("harmed"), "CreateFunction", cause)

    def _role_event(self, part: str, operation: str) -> str:
        cause = (
            "IAM logs only to its own region, us-east-1. That has no trail, or its forwarding rule is off."
        )
        return self._event(self.props.role_arn(part), operation, cause)

    def _event(self, arn: str, operation: str, cause: str) -> str:
        def has_arrived() -> bool:
            # Failed calls are logged too: Lambda rejects a create until it can assume the new role.
            calls = (each.source for each in history.entries(self._table, _key(arn)))
            return any(each.name == operation and not each.error for each in calls)

        self._until(has_arrived, f"{operation} did not reach the table", cause, "doctor")
        return f"{operation} reached the table."

    def _facts(self) -> str:
        role, function = self.props.role_arn("harmed"), self.props.function_arn("harmed")
        self._role_event("harmed", "CreateRole")  # Events come in any order.
        compare = partial(disagreements, self.props.aws, self._table, services.enabled().catalog)
        if found := [*compare(role), *compare(function)]:
            cause = "Guardian misreads a real event. Please report it, with this export."
            raise self._failure(" ".join([*found, cause]), "export", function, "-o", "drill.json")
        return "What the events said is what a read shows."

    def _hold(self) -> str:
        settings, arn = self.props.settings.holds, self.props.role_arn("harmed")
        if not (settings.is_on and settings.roles) or settings.names or settings.tags:
            raise Skipped("The settings hold no such role.")

        def is_held() -> bool:
            hold = holds.load(self._table, _key(arn))
            return hold is not None and hold.state == "held"

        self._until(is_held, "The role was not held", "The stack may be denied iam:TagRole.", "holds", "list")
        try:
            self.props.aws.call("iam", "", "DeleteRole", RoleName=self.props.name("harmed"))
        except AwsError as error:
            is_refused = error.code == "AccessDenied"
        else:
            is_refused = False
        self._succeed("release", arn, "--reason", "A drill")
        effect = "refused its delete" if is_refused else "does not bind these credentials"
        return f"The role was held, and then released. The hold {effect}."

    def _delete(self) -> str:
        self.props.swap()
        self.props.delete_role(self.props.name("harmed"))
        return "Swapped one role, and deleted the other in use. " + self._role_event("harmed", "DeleteRole")

    def _finding(self) -> str:
        arn, settling = self.props.role_arn("harmed"), self.props.settings.settling_seconds

        def harm() -> Record | None:
            found = (each for each in self._findings(arn) if each.finding.rule is Rule.DELETED_IN_USE)
            return next((each for each in found if each.is_open_harm), None)

        cause = "The work function is not running, or its reads of AWS are denied."
        self._record = self._until(harm, "No finding opened", cause, "why", arn, longer_by=settling)
        return f"Finding {self._record.finding.id} opened. A deploy gets {spoken(settling)} to settle."

    def _confirmed(self) -> str:
        finding = self._reload().finding
        if not finding.confirmed:
            raise self._failure(f"No live read confirmed it. {finding.unknown or ''}".strip(), "doctor")
        return "A live read confirmed it."

    def _told(self, name: str) -> str:
        record, alerts = self._reload(), self.props.settings.alerts
        if name not in routing.destinations(alerts, record):
            is_pager = name in alerts.pagerduty
            raise Skipped(
                "It pages only with --page, and if a route fits." if is_pager else "No route leads here."
            )

        def delivery() -> deliveries.Delivery | None:
            return next(
                iter(deliveries.logs(self._table, name, [record.finding.id])[record.finding.id].entries), None
            )

        cause = "Its secret may be wrong, or it may be down."
        done = self._until(delivery, "It was not told", cause, "show", record.finding.id)
        if done.result != "sent":
            raise self._failure(f"The alert was {done.result}: {done.detail}", "show", record.finding.id)
        return "It took the alert."

    def _restore(self) -> str:
        self._succeed("restore", self._reload().finding.id, "--yes")
        return "`guardian restore` made the role again."

    def _resolved(self) -> str:
        def is_resolved() -> bool:
            return self._reload().finding.status is Status.RESOLVED

        cause, arn = "The new role's events were lost, or were misread.", self.props.role_arn("harmed")
        self._until(is_resolved, "The finding stayed open", cause, "why", arn)
        return "The finding was resolved."

    def _silent(self) -> str:
        """Its delete came before the harmful one, so it too has had its time to settle."""
        self._role_event("old", "DeleteRole")
        arns = self.props.role_arn("old"), self.props.function_arn("healthy")
        for finding in (record.finding for arn in arns for record in self._findings(arn)):
            if finding.severity is not Severity.INFO:
                what = f"A false alarm: {finding.title}. Please report it, with this export."
                raise self._failure(what, "export", finding.id, "-o", "drill.json")
        return "It raised nothing."

    @property
    def _table(self) -> Store:
        assert self.store, "the step needs the stack"
        return self.store

    def _findings(self, arn: str) -> list[Record]:
        return list(
            findings.load_all(self._table, resources.last_evaluation(self._table, _key(arn)).findings)
        )

    def _reload(self) -> Record:
        assert self._record, "the step needs the finding"
        return findings.load(self._table, self._record.finding.id) or self._record

    def _until(
        self, look: Callable[[], T | None], what: str, cause: str, *words: str, longer_by: float = 0
    ) -> T:
        give_up = time.monotonic() + self.wait + longer_by
        while not (seen := look()):
            if time.monotonic() > give_up:
                raise self._failure(f"{what} within {spoken(self.wait + longer_by)}. {cause}", *words)
            time.sleep(_POLL_SECONDS)
        return seen

    def _failure(self, cause: str, *words: str) -> Failed:
        return Failed(cause, guardian_command(*words, region=self.props.region))

    def _succeed(self, *words: str) -> None:
        if (done := self._guardian(*words, "--region", self.props.region)).returncode:
            raise self._failure(f"`guardian {words[0]}` failed: {done.stderr.strip()}", *words)

    def _guardian(self, name: str, *words: str) -> subprocess.CompletedProcess[str]:
        """The real command, as a user would run it. Keys in the environment outrank AWS_PROFILE alone."""
        environment = os.environ | ({"AWS_PROFILE": profile} if (profile := chosen().profile) else {})
        command = [sys.executable, "-m", "guardian", name, *[f"--profile={profile}"] * bool(profile), *words]
        return subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )


def _key(arn: str) -> str:
    return services.enabled().catalog.key(arn)
