"""Functions, and the versions and aliases that have ARNs of their own."""

from functools import partial

from guardian.model.facts import ROUTE
from guardian.model.kinds import Kind
from guardian.model.times import MINUTE
from guardian.model.traits import (
    ChecksItsImage,
    Copied,
    HasEnvironment,
    KnownByName,
    ListedWithRoles,
    NamedAsSufferer,
    NeedsAPolicy,
    Probed,
    RefusesVersions,
    SlowUpdates,
    VersionOf,
)
from guardian.services.declare import List, Reference, Resource
from guardian.services.lambda_ import advice, events, permissions, reads, shapes, types

# No call that publishes a version says which image it got. It is the one that the function had then.
CODE = Kind(
    name="function code",
    service="lambda",
    pattern=r"code:[^:]+",
    guarded=False,
    traits=(Copied(),),
    references=(shapes.ON_IMAGE,),
)
VERSION = Kind(
    name="version",
    service="lambda",
    pattern=shapes.VERSION_ARN.pattern,
    label=shapes.label_qualified,
    traits=(NamedAsSufferer(), VersionOf(shapes.function_of), ChecksItsImage()),
    guarded=False,  # Lambda itself refuses to delete a version that an alias points at.
    references=(*shapes.RUNS_WITH, Reference(None, CODE, slot=shapes.IMAGE)),
    read=reads.version,
    actions=("lambda:GetFunction",),
    advise=advice.for_function,
)
FUNCTION = Resource(
    name="function",
    arn=shapes.FUNCTION_ARN.arn,
    resolve=shapes.FUNCTION_ARN.resolve,
    workload=True,
    guarded=False,
    calls={
        "CreateFunction": events.create_function,
        "UpdateFunctionConfiguration UpdateFunctionCode": events.update_function,
        "PublishVersion": events.publish_version,
        "DeleteFunction": events.delete_function,
        "CreateAlias UpdateAlias": events.point_alias,
        "DeleteAlias": events.delete_alias,
        "PutFunctionEventInvokeConfig UpdateFunctionEventInvokeConfig": events.set_destination,
        "DeleteFunctionEventInvokeConfig": events.delete_destination,
        "AddPermission": events.add_permission,
        "RemovePermission": events.remove_permission,
        "PutProvisionedConcurrencyConfig": events.put_concurrency,
        "DeleteProvisionedConcurrencyConfig": events.delete_concurrency,
    },
    traits=(
        SlowUpdates("code, configuration and provisioned concurrency", usual=15 * MINUTE),
        ChecksItsImage(),
        NeedsAPolicy(),
        permissions.ADMITS,
        KnownByName(),
        HasEnvironment(reads.environments, reads.aliases_of),
        ListedWithRoles(reads.survey),
        Probed(partial(reads.survey, with_versions=False), reads.failure_destinations),
        RefusesVersions(events.misfit),
    ),
    read=reads.function,
    listed=List("ListFunctions", "Functions[]"),
    actions=(
        "lambda:GetFunction",
        "lambda:ListTags",  # GetFunction leaves the tags out without it.
        "lambda:GetPolicy",
        "lambda:ListAliases",
        "lambda:ListFunctionEventInvokeConfigs",
        "lambda:ListProvisionedConcurrencyConfigs",
        "lambda:ListVersionsByFunction",
    ),
    references=(
        *shapes.RUNS_WITH,
        Reference(None, VERSION, slot=ROUTE),
        shapes.ON_DEAD_LETTERS,
        shapes.ON_FAILURE,
    ),
    advise=advice.for_function,
    types=types.OF_A_FUNCTION,
)
