"""The live reads that tell whether a narrowed policy has lost something that is needed."""

from collections.abc import Collection

from guardian.engine.engine import Engine
from guardian.engine.live import LiveAccount
from guardian.graph import policies
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.needs import Admits, Polls, is_called
from guardian.model.permissions import allows_any, resources_in
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.traits import ListedWithRoles
from guardian.rules import denied
from guardian.services.iam.policies import POLICY, attached_roles


@surprises_as_unknown("read permissions")
def load_needs(
    account: LiveAccount, aws: Aws, narrowed: Collection[str], regions: Collection[str]
) -> list[str]:
    """Returns the ARNs to judge, with a managed policy's roles in its place. Raises `Unreadable`."""
    catalog = account.catalog

    def read(arns: Collection[str]) -> None:
        if errors := [error for each in account.read_all(arns) for error in each.errors]:
            raise errors[0]

    def load_users(arns: Collection[str]) -> None:
        if arns and (unknown := account.load_users(arns, regions)):
            raise Unreadable(" ".join(unknown))

    def unread(engine: Engine) -> set[str]:
        return {arn for key in keys for arn in policies.unread(engine.graph(), key)}

    def dropped(engine: Engine) -> set[str]:
        """What a role can no longer call at all. It matters if an environment still names it."""
        pasts = [[era.documents for era in policies.eras(engine.graph(), key)] for key in keys]
        named = ((arn, past[-1]) for past in pasts for documents in past for arn in resources_in(documents))
        return {arn for arn, now in named if is_called(arn) and not allows_any(now, arn)}

    def admitting(engine: Engine) -> set[str]:
        needed = (need.resource for key in keys for need in denied.needed(engine.context(key)))
        return {arn for arn in needed if catalog.kind(arn).has(Admits)}

    arns = [it for arn in narrowed for it in (attached_roles(aws, arn) if POLICY.owns(arn) else [arn])]
    keys = set(map(catalog.key, arns))
    read(arns)
    read(account.ask(unread))
    # Environments go first: a mention that is found after its function was read is dated only from then.
    load_users(account.ask(dropped))
    load_users(arns)
    if not (users := account.ask(lambda engine: {it for key in keys for it in engine.graph().users(key)})):
        return arns
    # A mapping is no user of its function's role, so no search for those has found it.
    for kind in catalog.kinds:
        if kind.has(Polls) and (listed := kind.trait(ListedWithRoles)):
            for region in {Arn.parse(it).region for it in users if catalog.kind(it).name in kind.uses}:
                found = listed.survey(aws, region).items()
                read([arn for arn, used in found if not users.isdisjoint(map(catalog.key, used))])
    read(account.ask(admitting))
    return arns
