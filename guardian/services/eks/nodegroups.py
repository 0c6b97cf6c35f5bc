"""Node groups. Each uses a role and a launch template, and must keep up with its cluster's version."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn
from guardian.model.calls import Call
from guardian.model.errors import AwsError
from guardian.model.facts import LEADER, VERSION, Seen, Set, Statement, UpdateStarted, VersionRequested
from guardian.model.kinds import Hints, Reading
from guardian.model.reading import Aws, items
from guardian.model.times import HOUR
from guardian.model.traits import FollowsLeader, RefusesVersions, SlowUpdates
from guardian.services import paths
from guardian.services.declare import Get, Reference, Resource, Says, Type
from guardian.services.ec2 import TEMPLATES
from guardian.services.eks import advice, api, shapes, versions
from guardian.services.eks.clusters import CLUSTER, nodegroups_of
from guardian.services.eks.quirks import release_sent
from guardian.services.eks.versions import names_kubernetes, release_parameter
from guardian.services.reads import moment

_INVALID_RELEASE = re.compile(
    r"release ?version\b.{0,100}\b(invalid|not valid)|invalid release ?version", re.I
)
_ALLOWED_RELEASE = re.compile(r"Allowed release version is ([\w.-]{0,60}\w)")
_MOST_UPDATES = 30
"""ListUpdates has no order, so finding the newest means describing them all. Past this, events must tell."""


def _settings(group: str, values: object) -> Iterator[Set]:
    yield Set(VERSION, paths.name(values, "Version"))
    yield Set(LEADER, shapes.cluster_of(group))
    yield Set(shapes.AMI_TYPE, paths.name(values, "AmiType"))
    # EKS settles on an id and a version number when it is asked, and a reply says which.
    if template := [each for each in paths.every(values, "LaunchTemplate") if each]:
        yield Set(shapes.TEMPLATE, *shapes.template(template, group))


def _accepted(call: Call, version: str | None, used: str | None) -> VersionRequested:
    release = paths.name(call.request, "releaseVersion")
    return VersionRequested(about=VERSION, version=release, line=version, outcome="accepted", instead=used)


def _created(call: Call, group: str) -> Says:
    """The reply has the defaults filled in. The request is there when the reply is not."""
    made = [call.response.get("nodegroup"), call.request]
    yield from NODEGROUP.settings(group, made)
    yield from _settings(group, made)
    yield _accepted(call, *(paths.name(made, path) for path in ("Version", "ReleaseVersion")))


def _update_version(call: Call, group: str) -> Says:
    asked, update = shapes.version_update(call), call.response.get("update")
    yield asked
    if template := call.request.get("launchTemplate"):
        resolved = {field: shapes.parameter(update, f"LaunchTemplate{field}") for field in ("Id", "Version")}
        yield UpdateStarted(shapes.TEMPLATE, *shapes.template([resolved, template], group))
    yield Set(LEADER, shapes.cluster_of(group))
    yield _accepted(call, asked.value, shapes.parameter(update, "ReleaseVersion"))


def _update_config(call: Call, _group: str) -> Says:
    if update := paths.name(call.response, "update.id"):
        yield UpdateStarted(shapes.SETTINGS, refs=(), id=update)


def rejected_release(call: Call, _group: str) -> Says:
    release, message = paths.name(call.request, "releaseVersion"), call.message or ""
    is_invalid = _INVALID_RELEASE.search(message) is not None
    may_misfit = release is not None and names_kubernetes(paths.name(call.request, "amiType") or "AL2")
    if is_invalid or may_misfit:
        allowed = _ALLOWED_RELEASE.search(message)
        yield VersionRequested(
            about=VERSION,
            version=release,
            line=paths.name(call.request, "version"),
            outcome="invalid" if is_invalid else "rejected",
            instead=allowed[1] if allowed else None,
        )


def _discover(aws: Aws, region: str) -> Iterator[str]:
    return (group for cluster, _ in CLUSTER.listing(aws, region) for group in nodegroups_of(aws, cluster))


def _template(described: dict[str, Any], group: str) -> Seen:
    """A failed move shows here as staying put. It is the version's slot that reports the failure."""
    version, refs = shapes.template(paths.table(described, "launchTemplate"), group)
    is_moving = bool(refs) and described.get("status") == "UPDATING"
    return Seen(shapes.TEMPLATE, version, refs, state="running" if is_moving else "settled")


def _reading(aws: Aws, arn: str, described: dict[str, Any], hints: Hints) -> Reading:
    result = NODEGROUP.shown(
        aws,
        arn,
        described,
        shapes.role_slot(arn, described),
        _template(described, arn),
        Seen(LEADER, shapes.cluster_of(arn), ()),
        Seen(shapes.AMI_TYPE, described.get("amiType"), ()),
        *_fitting_release(aws, arn, described, hints),
        parts={VERSION: lambda: _updates(aws, arn, described, hints)},
    )
    if result.unread and VERSION not in hints.asked:
        # With no update to follow, the version is known whether or not past ones could be read.
        return replace(result, statements=(*result.statements, Seen(VERSION, described.get("version"), ())))
    return result


def _updates(aws: Aws, arn: str, described: dict[str, Any], hints: Hints) -> Iterator[Statement]:
    cluster_name, name = shapes.names(arn)
    owner = {"name": cluster_name, "nodegroupName": name}

    def describe(ids: Sequence[str]) -> list[dict[str, Any]]:
        found = (api.describe(aws, arn, "DescribeUpdate", "update", **owner, updateId=each) for each in ids)
        return [update for update in found if update]

    asked = [ask.id for ask in hints.asked.values() if ask.id]
    updates = describe(asked)
    if not any(update["status"] == "InProgress" for update in updates):
        listed = items(aws, "eks", Arn.parse(arn).region, "ListUpdates", "updateIds", **owner)
        others = [each for each in listed if each not in asked]
        updates += describe(others) if len(others) <= _MOST_UPDATES else []
    newest = {
        update["type"]: update
        for update in sorted(updates, key=lambda each: moment(each.get("createdAt")) or 0)
    }
    yield api.outcome(VERSION, described.get("version"), newest.get("VersionUpdate"))
    if "ConfigUpdate" in newest:
        yield api.outcome(shapes.SETTINGS, shapes.SETTINGS, newest["ConfigUpdate"])


def _fitting_release(aws: Aws, arn: str, described: dict[str, Any], hints: Hints) -> Iterator[Statement]:
    request = hints.requested
    if request is None or request.version is None or request.instead not in (None, request.version):
        return
    parameter = release_parameter(described.get("amiType", ""), request.line or described.get("version", ""))
    # It only makes the fix more exact, so failing to read it hides no harm.
    with suppress(AwsError):
        if parameter:
            reply = aws.call("ssm", Arn.parse(arn).region, "GetParameter", Name=parameter)
            yield Seen(shapes.FITTING_RELEASE, reply["Parameter"]["Value"], ())


NODEGROUP: Resource = Resource(
    name="node group",
    arn="eks:{region}:{account}:nodegroup/{ClusterName|Name}/{NodegroupName|Nodegroup.NodegroupArn}",
    pattern=r"nodegroup/(?P<cluster>[^/]+)/(?P<name>[^/]+)(/[^/]+)?",
    key=shapes.nodegroup_key,
    label=lambda arn: "node group {1} of cluster {0}".format(*shapes.names(arn)),
    workload=True,
    guarded=False,
    container=shapes.cluster_of,  # EKS deletes a cluster only once it has none left.
    create="CreateNodegroup",
    delete="DeleteNodegroup",
    calls={
        "CreateNodegroup": _created,
        "UpdateNodegroupVersion": _update_version,
        "UpdateNodegroupConfig": _update_config,
    },
    traits=(
        SlowUpdates("version and configuration", usual=2 * HOUR),
        RefusesVersions(versions.misfit),
        FollowsLeader(versions.skew),
    ),
    get=Get(
        "DescribeNodegroup",
        {"clusterName": "{cluster}", "nodegroupName": "{name}"},
        at="nodegroup",
        missing="ResourceNotFoundException",
        gone_if=("status", "DELETING"),
        lingers=True,
        born="createdAt",
        tags="tags",
        arn="nodegroupArn",
        then=_reading,
    ),
    discover=_discover,
    actions=("eks:DescribeUpdate", "eks:ListUpdates", "ssm:GetParameter"),
    discover_actions=("eks:ListClusters", "eks:ListNodegroups"),
    action_resources={"ssm:GetParameter": versions.PUBLIC_PARAMETERS},
    references=(shapes.RUNS_AS, Reference(None, TEMPLATES, slot=shapes.TEMPLATE)),
    advise=advice.for_nodegroup,
    types=(
        Type("aws_eks_node_group", slots=_settings, quirks=release_sent),
        Type("AWS::EKS::Nodegroup", slots=_settings),
    ),
)
