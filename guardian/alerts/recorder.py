"""The record stage: every write for one destination. Each is made under its lease, and renews it."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice

from msgspec.structs import replace

from guardian.alerts.messages import Unsent
from guardian.model.decisions import log_decision
from guardian.model.times import MINUTE, Clock
from guardian.store import deliveries, outbox
from guardian.store.deliveries import Delivery, DestinationState, Log, Muted, Result, Thread
from guardian.store.leases import Lease
from guardian.store.silences import Silence, ids_in
from guardian.store.table import COMMIT_LIMIT, Key, Row, Store

LEASE = MINUTE
_LOG_CAP = 100
_WRITES = COMMIT_LIMIT // 2 - 1
"""Half the limit on rows, which keeps a commit of whole alerts under DynamoDB's 4 MB too."""

Writes = list[Row | Key]
"""Rows to put and keys to delete."""


class Recorder:
    def __init__(
        self, store: Store, name: str, state: DestinationState, token: str | None, clock: Clock
    ) -> None:
        self.state = state
        self.logs: dict[str, Log] = {}
        self.is_leased = False
        self._store, self._name, self._clock = store, name, clock
        self._lease = Lease(store, deliveries.state_key(name), state, token)

    def lease(self) -> None:
        """The token was read before the outbox was, so a lease also proves that the plan is fresh."""
        if not self.is_leased:
            self._commit([])

    def release(self) -> None:
        if self.is_leased:
            self._commit([], keep_lease=False)

    def sent(self, parts: Sequence[Unsent], thread: Thread | None, *, is_last: bool) -> None:
        """The run's last message gives up the lease too, which saves most runs a write."""
        changes: list[Writes] = []
        if thread:
            changes.append([deliveries.thread_row(self._name, thread, self._clock())])
        for unsent in parts:
            heard = {"believed_open": not unsent.is_resolved, "thread": thread.id if thread else None}
            self.logs[unsent.finding.id] = replace(self.logs[unsent.finding.id], **heard)
            changes.append(self._settle(unsent, "sent", None))
        self._apply(changes, keep_lease=not is_last)

    def rejected(self, unsent: Unsent, why: str) -> None:
        """Log the rejection. The finding's alerts stay in the outbox, to be tried again."""
        self._apply([[self._note(unsent, "rejected", why)]])

    def dropped(self, parts: Iterable[Unsent], why: str) -> None:
        self._apply(self._settle(unsent, "dropped", why) for unsent in parts)

    def muted(self, muted: Sequence[tuple[Unsent, Silence | None]]) -> None:
        holding = {id for unsent, it in muted if it and not unsent.is_resolved for id in ids_in(it.id)}
        self.state = replace(self.state, silences=tuple(sorted({*self.state.silences, *holding})))
        self._apply(self._mute(unsent, silence) for unsent, silence in muted)

    def unmute(self, active: set[str]) -> None:
        """Put back in the outbox the alerts whose silence is no longer among the `active` ones."""
        now = self._clock()
        self._apply(
            [
                outbox.row_of(replace(held.alert, queued=now)),
                deliveries.muted_key(self._name, held.alert.finding.id),
            ]
            for held in deliveries.muted(self._store, self._name)
            if not active.issuperset(ids_in(held.silence))
        )
        self.state = replace(self.state, silences=tuple(sorted(active.intersection(self.state.silences))))
        self.lease()

    def _mute(self, unsent: Unsent, silence: Silence | None) -> Writes:
        why = silence.label if silence else "it was resolved while muted"
        held = Muted(unsent.alerts[-1], silence.id) if silence and not unsent.is_resolved else None
        return self._settle(unsent, "muted", why, held)

    def _settle(self, unsent: Unsent, result: Result, why: str | None, held: Muted | None = None) -> Writes:
        before = self.logs[unsent.finding.id]
        writes: Writes = [self._note(unsent, result, why)]
        if held:
            writes.append(deliveries.muted_row(held))
        elif before.last_was("muted") or before.last_was("rejected"):
            writes.append(deliveries.muted_key(self._name, unsent.finding.id))
        # Oldest first: if the deletes span commits, a crash leaves the newest alert, not a stale one.
        return writes + [alert.key for alert in unsent.alerts]

    def _note(self, unsent: Unsent, result: Result, why: str | None) -> Row:
        log = self.logs[unsent.finding.id]
        delivery = partial(Delivery, destination=self._name, at=self._clock(), result=result, detail=why)
        added = [delivery(change=alert.change, revision=alert.revision) for alert in unsent.alerts]
        log_decision(f"alert {result}", unsent.finding.resource, finding=unsent.finding.id, to=self._name)
        repeated = {entry.revision for entry in added}
        kept = [e for e in log.entries if not (e.result == result == "rejected" and e.revision in repeated)]
        entries = [*kept, *added]
        del entries[1 : 1 - _LOG_CAP]
        log = self.logs[unsent.finding.id] = replace(log, entries=tuple(entries))
        is_over = result == "dropped" or unsent.is_sample or (unsent.is_resolved and result != "rejected")
        return deliveries.log_row(self._name, unsent.finding.id, log, is_over=is_over)

    def _apply(self, changes: Iterable[Writes], *, keep_lease: bool = True) -> None:
        """Commit in as few steps as fit. One change is split only if it cannot fit by itself."""
        batch: Writes = []
        for writes in changes:
            rest = iter(writes)
            while part := list(islice(rest, _WRITES)):
                if len(batch) + len(part) > _WRITES:
                    self._commit(batch)
                    batch = []
                batch += part
        if batch:
            self._commit(batch, keep_lease=keep_lease)

    def _commit(self, writes: Writes, *, keep_lease: bool = True) -> None:
        self.state = replace(self.state, leased_until=self._clock() + LEASE if keep_lease else 0)
        puts = [write for write in writes if isinstance(write, Row)]
        deletes = [write for write in writes if isinstance(write, Key)]
        self._lease.commit(self.state, puts, deletes)
        self.is_leased = keep_lease
