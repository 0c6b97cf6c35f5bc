"""`guardian resolve` accepts a harm as it stood. A new sufferer or a higher severity is a new finding."""

import hashlib

from msgspec.structs import replace

from guardian.engine import wording
from guardian.model.findings import LIST_CAP, Severity, Status
from guardian.model.times import NEVER, epoch, iso
from guardian.rules.episode import Episode, RuleContext, Standing
from guardian.store.findings import Record


def outgrown_at(context: RuleContext, episode: Episode, closed: Record) -> float:
    """From when the episode is more than its closed finding said. NEVER if it is not."""
    if episode.is_over(context.now) or episode.standing(context.now) is not Standing.HARM:
        return NEVER
    catalog, was = context.graph.catalog, closed.finding
    began = [(catalog.reported_as(use.sufferer), use.start) for use in episode.uses if use.end >= episode.end]
    began += [(arn, episode.start) for arn in episode.affected]
    # By workload, since each deploy of a function behind an alias makes a new version suffer.
    known = {catalog.owner(arn) or catalog.key(arn) for arn in was.affected}
    new = [at for arn, at in began if (catalog.owner(arn) or catalog.key(arn)) not in known]
    if len(was.affected) == LIST_CAP:  # The finding did not name them all, so only a later start is news.
        new = [at for at in new if at >= epoch(was.resolved_at or was.opened_at)]
    if new:
        return context.settled_at(min(new))  # The deploy that adds a function may also mend its role.
    severity = wording.describe(context, episode, identifier=was.id, is_harm=True).severity
    return context.now if severity.rank > was.severity.rank else NEVER


def successor(closed: Record, now: float) -> Record:
    """A record that nobody has been told of, to judge the episode with afresh."""
    finding = replace(
        closed.finding,
        id=hashlib.blake2b(f"after {closed.finding.id}".encode(), digest_size=6).hexdigest(),
        status=Status.OPEN,
        severity=Severity.INFO,
        confirmed=False,
        preexisting=False,
    )
    return replace(closed, finding=finding, revision=0, told=(), closed_by=None, took_over_at=iso(now))
