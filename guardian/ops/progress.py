"""The checks that read the table: are the functions keeping up, and may they read what they must?"""

from guardian.model.times import HOUR, MINUTE, spoken
from guardian.ops.checks import DEPLOY, Diagnosis
from guardian.settings import Settings
from guardian.store import sweeps, timers
from guardian.store.table import Store

_OVERDUE = 15 * MINUTE
_DENIALS = ("AccessDenied", "Unauthorized", "AuthorizationError")
_SEE_THE_LOG = "Read the sweep function's log, and check that its schedule is enabled."


def backlog(store: Store, now: float) -> Diagnosis:
    if oldest := next(timers.in_order(store, now - _OVERDUE, page=1), None):
        detail = f"{oldest.key} has waited {spoken(now - oldest.due)} to be judged."
        return Diagnosis(
            "failed", detail, "Read the functions' logs, and check that their schedules are enabled."
        )
    return Diagnosis("ok", "Nothing is overdue.")


def last_sweep(store: Store, settings: Settings, now: float) -> Diagnosis:
    status, every = sweeps.status(store), settings.sweep.every_hours * HOUR
    if status.last_started is None:
        return Diagnosis(
            "failed",
            "No sweep has started.",
            f"The first starts within five minutes of a deploy. {_SEE_THE_LOG}",
        )
    began = spoken(now - status.last_started)
    if status.under_way and now - status.last_started > max(every, 6 * HOUR):
        detail = f"The sweep that began {began} ago has not finished. {status.how_far}"
        return Diagnosis("failed", detail, _SEE_THE_LOG)
    if status.last_finished is None or (status.under_way and status.is_wider):
        which = "first sweep" if status.last_finished is None else "first sweep of a new region or service"
        return Diagnosis("warning", f"The {which} began {began} ago. {status.how_far}", "Let it finish.")
    ended = spoken(now - status.last_finished)
    detail = f"The last sweep read {status.resources:,} resources, and ended {ended} ago."
    if not status.under_way and now > max(status.last_started + every, status.last_finished) + _OVERDUE:
        return Diagnosis("failed", f"{detail} The next is overdue.", _SEE_THE_LOG)
    if others := [line for line in status.unread if not is_denial(line)]:
        fix = "The next sweep tries again. A service that you do not use can be switched off in [services]."
        return Diagnosis("warning", "\n".join([f"{detail} It could not read:", *others]), fix)
    return Diagnosis("ok", detail)


def permissions(store: Store) -> Diagnosis:
    """Was the last sweep denied a read? Unlike IAM's simulator, its calls met every SCP and key policy."""
    status = sweeps.status(store)
    if status.last_finished is None:
        return Diagnosis(
            "warning", "No sweep has tried them yet.", "Run doctor again when the first has finished."
        )
    if denied := [line for line in status.unread if is_denial(line)]:
        fix = (
            "Exempt Guardian's roles from the SCP or boundary that denies this, or switch the service off in "
            f"[services]. {DEPLOY} The next sweep checks again."
        )
        return Diagnosis("failed", "\n".join(["The last sweep was denied:", *denied]), fix)
    return Diagnosis("ok", "No read of the last sweep was denied.")


def is_denial(line: str) -> bool:
    return any(code in line.partition(" for ")[0] for code in _DENIALS)
