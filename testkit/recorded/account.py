"""Applies events to the services as the clock passes them, and answers reads in the shape of AWS's models."""

import importlib
import pkgutil
from bisect import bisect_right
from datetime import UTC, datetime
from functools import cache, partial
from operator import itemgetter
from pathlib import Path

from botocore import xform_name
from botocore.validate import validate_parameters

from guardian.model.errors import AwsError
from guardian.model.times import epoch
from guardian.trail.records import operation_of
from testkit.emulator import ACCOUNT, REGION
from testkit.shim.wire import operation_model


class Table(dict):
    """Resources by name. Reading one that is not there raises the service's error."""

    def __init__(self, code, older=None, message=None):
        """`older(name)` describes one that the events use but never make or delete."""
        super().__init__()
        self._code, self._older, self._message, self._deleted = code, older, message, {}

    def __missing__(self, name):
        if self._older and name not in self._deleted:
            return self.setdefault(name, self._older(name))
        raise AwsError("read", self._code, self._message or f"{name} was not found")

    def delete(self, name):
        self._deleted[name] = self.pop(name, None)

    def restore(self, name):
        self[name] = self._deleted.pop(name)


class Service:
    """Each method is named for an operation, as the SDK names it.

    A write is given the request and the reply, and a read the request. Both use the SDK's spelling. What
    a read returns may be in any case, and what its model lacks is dropped. `on_event` is given state events
    and what AWS does by itself.
    """

    client: str
    source = None
    """As in `eventSource`, where that is not `client`."""

    def __init__(self, account):
        self.account = account

    @property
    def now(self):
        """The time of the event being applied, or of the read being answered."""
        return self.account.now

    def arn(self, resource, service=None):
        service = service or self.client
        return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"

    def on_event(self, name, detail, resources):
        pass

    def respelled(self, request):
        """For a service whose records name a parameter otherwise than its model does."""
        return request

    def older(self, describe):
        """For a `Table`. An account whose events go back to its start has nothing older than they are."""
        return describe if self.account.has_past else None

    def locate(self, arn):
        """The `Table` and the key of a resource. Only the three methods below need it."""
        raise NotImplementedError

    def amend(self, arn, fields):
        """AWS changes a resource with no event, as when an update fails."""
        table, key = self.locate(arn)
        table[key].update(fields)

    def linger(self, arn, fields):
        """What was just deleted can be read until it vanishes, as a node group can for many minutes."""
        table, key = self.locate(arn)
        table.restore(key)
        self.amend(arn, fields)

    def vanish(self, arn):
        table, key = self.locate(arn)
        table.delete(key)


class State:
    """The services, once the first `applied` changes have been made."""

    def __init__(self, has_past):
        self.has_past, self.applied, self.now = has_past, 0, None
        self.services = {kind.client: kind(self) for kind in _service_classes()}


class RecordedAccount:
    """An `Aws`. A list that no service answers is empty, and any other such read goes into `unanswered`.

    With `has_past`, a role, key or queue that the events use but never make is taken to be older.
    """

    account = ACCOUNT

    def __init__(self, events, clock, *, has_past=True):
        self._changes = sorted(((epoch(it["time"]), partial(_apply, it)) for it in events), key=itemgetter(0))
        self._clock = clock
        self._present, self._past = State(has_past), State(has_past)
        self.unanswered = []

    def record(self, event):
        """Add an event that happens now."""
        self._changes.append((self._clock(), partial(_apply, event)))

    def without_event(self, client, change, *arguments):
        """Call a service's method now, for what AWS does without telling anyone."""
        self._changes.append(
            (self._clock(), lambda state: getattr(state.services[client], change)(*arguments))
        )

    def call(self, service, region, operation, /, **params):
        return self.read(service, operation, params)

    def read(self, service, operation, params, lag=0):
        """A stale read shows the account as it was `lag` seconds ago."""
        state = self._state_at(self._clock() - lag)
        model = operation_model(service, operation)
        try:
            validate_parameters(params, model.input_shape) if model.input_shape else None
            read = getattr(state.services.get(service), xform_name(operation), None)
            assert read or operation.startswith(("List", "GetRestApis")), f"no service answers {operation}"
            reply = shaped(model.output_shape, read(params) if read else {})
        except AwsError:
            raise
        except Exception as error:  # Guardian would take it for a reply that it did not understand.
            self.unanswered.append(f"{service}:{operation}: {error!r}")
            raise
        lists = (name for name, member in model.output_shape.members.items() if member.type_name == "list")
        return {name: [] for name in lists} | reply

    def _state_at(self, at):
        """A change cannot be undone, so an earlier state is built again from the start."""
        count = bisect_right(self._changes, at, key=itemgetter(0))
        if count < self._present.applied and count < self._past.applied:
            self._past = State(self._past.has_past)
        state = self._past if count < self._present.applied else self._present
        for when, change in self._changes[state.applied : count]:
            state.now = datetime.fromtimestamp(when, UTC)
            try:
                change(state)
            except Exception as error:
                self.unanswered.append(f"the change of {state.now} could not be applied: {error!r}")
        state.applied, state.now = count, datetime.fromtimestamp(at, UTC)
        return state


def _apply(event, state):
    source, detail = event["source"].removeprefix("aws."), event["detail"]
    for service in (each for each in state.services.values() if (each.source or each.client) == source):
        if "eventSource" not in detail:
            service.on_event(event["detail-type"], detail, event["resources"])
        elif detail.get("eventType") == "AwsServiceEvent":
            listed = [each["ARN"] for each in detail.get("resources", ())]
            service.on_event(detail["eventName"], detail.get("serviceEventDetails") or {}, listed)
        elif not detail.get("errorCode"):
            _write(service, detail)


def _write(service, record):
    operation = operation_of(record["eventName"])
    if hasattr(service, "on_record"):
        service.on_record(operation, record.get("requestParameters") or {})
    elif write := getattr(service, xform_name(operation), None):
        model = operation_model(service.client, operation)
        request, reply = record.get("requestParameters") or {}, record.get("responseElements") or {}
        # EC2 wraps the two sides of its newer calls, as in `CreateLaunchTemplateRequest`.
        sides = (
            (model.input_shape, service.respelled(request.get(f"{operation}Request", request))),
            (model.output_shape, reply.get(f"{operation}Response", reply)),
        )
        write(*(shaped(shape, values) if shape else {} for shape, values in sides))


def shaped(shape, value):
    """With the model's names for the fields that it has, whatever their case, and without the others."""
    if shape.type_name == "structure" and isinstance(value, dict):
        members = _members(shape)
        known = ((members.get(key.lower()), item) for key, item in value.items() if item is not None)
        return {member[0]: shaped(member[1], item) for member, item in known if member}
    if shape.type_name == "list":
        return [shaped(shape.member, item) for item in value]
    return value


@cache
def _members(shape):
    return {name.lower(): (name, inner) for name, inner in shape.members.items()}


def chosen(table, names):
    """What a describe call shows: those of `names` that exist, or with no names, all."""
    return [table[name] for name in names or table if name in table]


def last_name(text):
    return text.rpartition("/")[2]


@cache
def _service_classes():
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        importlib.import_module(f"{__package__}.{module.name}")
    return Service.__subclasses__()
