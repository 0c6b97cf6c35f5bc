"""Live reads of ECS. Task definitions hold environment values, and only what they name is kept."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

from guardian.model.arns import Arn
from guardian.model.errors import AwsError
from guardian.model.facts import ATTACHMENT, PAUSED, Exists, Gone, Ref, Seen, State, Statement, Tagged
from guardian.model.kinds import Environment, Hints, Reading, last_segment
from guardian.model.reading import Aws, items
from guardian.services import paths
from guardian.services.declare.slots import as_seen, refs
from guardian.services.ecs import needs, scaling, shapes
from guardian.services.ecs.shapes import AT_ZERO, CONTROLLER, DEFINITION, DEPLOYMENT, TASK_SET, in_words
from guardian.services.reads import GONE, moment, reason, unless_missing

Described = dict[str, Any]
_Definitions = Callable[[str], Described | None]

_ROLES_ALONE = "roles"
_NO_HISTORY = ("UnsupportedFeatureException", "InvalidParameterException", "NotImplemented")
"""ECS keeps revisions and deployments only for some services."""


class _Rollout(NamedTuple):
    state: State
    serving: list[Described]
    """The deployments or task sets that it rests on, the main one first."""
    coming: Described | None = None
    reason: str | None = None


def services(aws: Aws, region: str) -> Iterator[str]:
    for cluster in items(aws, "ecs", region, "ListClusters", "clusterArns"):
        listed = items(aws, "ecs", region, "ListServices", "serviceArns", cluster=cluster, maxResults=100)
        for arn in unless_missing(partial(list[str], listed), "ClusterNotFoundException") or ():
            yield Arn.parse(arn).sibling(f"service/{last_segment(cluster)}/{last_segment(arn)}")


def environments(aws: Aws, region: str) -> Iterator[tuple[str, Environment]]:
    """Ten services to a call, and each task definition once."""
    definition = cache(partial(_definition, aws))
    for cluster, arns in groupby(services(aws, region), key=lambda arn: shapes.split(arn)[0]):
        by_name = {last_segment(arn): arn for arn in arns}
        for names in (list(by_name)[start : start + 10] for start in range(0, len(by_name), 10)):
            reply = aws.call("ecs", region, "DescribeServices", cluster=cluster, services=names)
            for each in paths.tables(reply, "services"):
                if each["status"] == "ACTIVE" and not shapes.is_at_zero(each):
                    arn = by_name[each["serviceName"]]
                    yield arn, _environment(arn, _rollout(each, {}), definition)


def _environment(service: str, rollout: _Rollout, read: _Definitions) -> Environment:
    """A mention is judged on the end state, so a running rollout counts as landed."""
    lasting = [rollout.coming] if rollout.coming else rollout.serving
    named = (shapes.task_definition(service, each, "taskDefinition") for each in lasting)
    definitions = [read(each) for each in named if each]
    return Environment(paths.texts(definitions, "containerDefinitions.environment.value"))


def _call(aws: Aws, arn: str, operation: str, **params: object) -> Described:
    return aws.call("ecs", Arn.parse(arn).region, operation, **params)


def _history(aws: Aws, arn: str, operation: str, field: str, **params: object) -> list[Described]:
    return paths.tables(unless_missing(lambda: _call(aws, arn, operation, **params), _NO_HISTORY), field)


def _definition(aws: Aws, arn: str) -> Described | None:
    reply = unless_missing(
        lambda: _call(aws, arn, "DescribeTaskDefinition", taskDefinition=arn),
        "ClientException",
        "Unable to describe task definition",
    )
    return reply and paths.table(reply, "taskDefinition")


def task_definition(aws: Aws, arn: str, _: Hints) -> Reading:
    found = _definition(aws, arn)
    if found is None:
        return GONE
    existence = Exists() if found.get("status", "ACTIVE") == "ACTIVE" else shapes.DEREGISTERED
    return Reading((existence, Seen(DEFINITION, refs=refs(needs.OF_A_DEFINITION, found, arn))))


def _describe(aws: Aws, arn: str) -> Described | None:
    cluster, name = shapes.split(arn)
    reply = unless_missing(
        lambda: _call(aws, arn, "DescribeServices", cluster=cluster, services=[name], include=["TAGS"]),
        "ClusterNotFoundException",
    )
    for failure in paths.tables(reply, "failures"):
        if failure.get("reason") != "MISSING":
            raise AwsError("ecs:DescribeServices", "Failure", str(failure.get("reason")))
    listed = [] if reply is None or reply.get("failures") else reply["services"]
    found = (each for each in listed if each["status"] != "INACTIVE")
    return min(found, key=lambda each: each["status"] != "ACTIVE", default=None)


def service(aws: Aws, arn: str, hints: Hints) -> Reading:
    described = _describe(aws, arn)
    if described is None or described["status"] == "DRAINING":
        return Reading((Gone(lingers=described is not None),))
    latest: Described = {}
    unread = []
    try:
        latest = _latest_deployment(aws, arn) if described.get("deployments") else {}
    except AwsError as error:
        unread.append(error)
    rollout, definition = _rollout(described, latest), cache(partial(_definition, aws))
    try:
        revisions = _revisions(aws, arn, described, [*rollout.serving, *filter(None, [rollout.coming])])
    except AwsError as error:
        # The digests that are known must stand, so the deployment is left out. Its roles can still be shown.
        unread.append(error)
        named = _deployment(definition, arn, described, rollout, (), hints).refs or ()
        uses = Seen(_ROLES_ALONE, refs=tuple(ref for ref in named if Arn.parse(ref.arn).service == "iam"))
    else:
        uses = _deployment(definition, arn, described, rollout, revisions, hints)
    complete = [_ROLES_ALONE, PAUSED, CONTROLLER, TASK_SET, shapes.ON_EC2, shapes.BALANCERS]
    try:
        settings = list(scaling.read(aws, arn))
    except AwsError as error:
        settings = []
        unread.append(error)
    else:
        complete.append(ATTACHMENT)
    controller = shapes.controller(described)
    statements: tuple[Statement, ...] = (
        Exists(born=moment(described.get("createdAt")), partial=bool(unread)),
        uses,
        *settings,
        *(as_seen(says) for says in shapes.settings(described) if says.value),
        *_task_sets(definition, arn, described),
        *([Seen(CONTROLLER, controller, ())] if controller else []),
        *([Seen(PAUSED, AT_ZERO, ())] if shapes.is_at_zero(described) else []),
        Tagged(paths.tags(described, "tags")),
    )
    environment = _environment(arn, rollout, definition)
    return Reading(statements, complete=tuple(complete), unread=tuple(unread), environment=environment)


def _task_sets(read: _Definitions, arn: str, described: Described) -> Iterator[Seen]:
    for each in filter(shapes.runs_tasks, paths.tables(described, "taskSets")):
        if definition := shapes.task_definition(arn, each, "taskDefinition"):
            slot, since = TASK_SET + last_segment(each["id"]), moment(each.get("createdAt"))
            yield Seen(
                slot,
                in_words(definition),
                (*_uses(read, definition, ()), *needs.target_groups(arn, each)),
                since=since,
            )


def _created(described: Described) -> float:
    return moment(described.get("createdAt")) or 0


def _latest_deployment(aws: Aws, arn: str) -> Described:
    """Once a rollback is over, only this list still shows it."""
    cluster, name = shapes.split(arn)
    listed = _history(aws, arn, "ListServiceDeployments", "serviceDeployments", cluster=cluster, service=name)
    return max(listed, key=_created, default={})


def _rollout(described: Described, latest: Described) -> _Rollout:
    task_sets = [each for each in paths.tables(described, "taskSets") if each.get("status") == "PRIMARY"]
    deployments = sorted(paths.tables(described, "deployments"), key=_created)
    primary = next((each for each in deployments if each.get("status") == "PRIMARY"), None)
    if primary is None:
        return _Rollout("settled", task_sets or [described])
    failed = [each for each in deployments if each.get("rolloutState") == "FAILED"]
    older = [each for each in deployments if each is not primary and each not in failed]
    if primary in failed:
        why = reason(primary.get("rolloutStateReason"))
        return _Rollout("failed", older, reason=why) if older else _Rollout("down", [primary], reason=why)
    if (status := latest.get("status", "")).startswith("ROLLBACK"):
        state: State = "mixed" if status == "ROLLBACK_FAILED" else "failed"
        return _Rollout(state, [primary], reason=reason(latest.get("statusReason")))
    if failed and _created(failed[-1]) > _created(primary):
        return _Rollout("failed", [primary], reason=reason(failed[-1].get("rolloutStateReason")))
    if primary.get("rolloutState", "IN_PROGRESS" if older else "COMPLETED") == "IN_PROGRESS":
        return _Rollout("running", older, primary) if older else _Rollout("running", [primary])
    return _Rollout("settled", [primary])


def _deployment(
    read: _Definitions,
    arn: str,
    described: Described,
    rollout: _Rollout,
    revisions: Sequence[Described],
    hints: Hints,
) -> Seen:
    """It refers to roles and images directly: the task definition does not know which digests were pinned."""
    serving = [shapes.task_definition(arn, each, "taskDefinition") for each in rollout.serving]
    wanted = shapes.task_definition(arn, rollout.coming, "taskDefinition")
    # A service shows only the target groups that it is heading for. Its revisions show the old ones.
    groups = needs.target_groups(arn, [described, *(revisions if rollout.state != "settled" else ())])
    uses = {
        each: (*_uses(read, each, revisions), *groups) for each in dict.fromkeys((*serving, wanted)) if each
    }
    # An update that an event began knows only the task definition, so it is told the digests as well.
    is_known = DEPLOYMENT in hints.asked and hints.asked[DEPLOYMENT].value == in_words(wanted)
    return Seen(
        DEPLOYMENT,
        in_words(serving[0]),
        tuple(dict.fromkeys(ref for each in uses if is_known or each in serving for ref in uses[each])),
        state=rollout.state,
        reason=rollout.reason,
        wanted=in_words(wanted),
        wanted_refs=uses[wanted] if wanted else (),
        since=moment(rollout.serving[0].get("createdAt")),
    )


def _revisions(aws: Aws, arn: str, described: Described, deployments: Sequence[Described]) -> list[Described]:
    if not described.get("deployments"):
        return []
    prefix = Arn.parse(arn).sibling("service-revision/{}/{}".format(*shapes.split(arn)))
    # Where the reply does not list them, a revision has the number of the deployment that made it.
    arns = [each["arn"] for each in paths.tables(described, "currentServiceRevisions")] or [
        f"{prefix}/{last_segment(each['id'])}" for each in deployments if "id" in each
    ]
    return _history(aws, arn, "DescribeServiceRevisions", "serviceRevisions", serviceRevisionArns=arns[:20])


def _uses(read: _Definitions, definition: str, revisions: Sequence[Described]) -> tuple[Ref, ...]:
    found = read(definition)
    if found is None:
        return (Ref(definition),)
    own = [
        each for each in revisions if shapes.task_definition(definition, each, "taskDefinition") == definition
    ]
    pins = paths.tables(own, "containerImages")
    containers = [
        each
        | {
            needs.PINNED: [
                it.get("imageDigest") for it in pins if it.get("containerName") == each.get("name")
            ]
        }
        for each in paths.tables(found, "containerDefinitions")
    ]
    return refs(needs.OF_A_DEFINITION, found | {"containerDefinitions": containers}, definition)
