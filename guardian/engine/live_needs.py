"""The live reads that tell whether a narrowed policy has lost something that is needed."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from guardian.engine import directory
from guardian.engine.engine import Engine
from guardian.engine.live import LiveAccount
from guardian.graph import policies
from guardian.model.arns import Arn
from guardian.model.errors import Unreadable
from guardian.model.facts import Ref, Seen
from guardian.model.findings import Rule
from guardian.model.mentions import MENTIONS
from guardian.model.needs import Admits, Polls, is_called
from guardian.model.permissions import Document, resources_in
from guardian.model.policies import listed, statements
from guardian.model.reading import Aws, surprises_as_unknown
from guardian.model.traits import HasEnvironment, HoldsPolicies, KnownByName, ListedWithRoles
from guardian.rules import denied
from guardian.services.declare import Resource
from guardian.services.iam.policies import POLICY, attached_roles


@surprises_as_unknown("read permissions")
def load_needs(
    account: LiveAccount,
    aws: Aws,
    narrowed: Collection[str],
    regions: Collection[str],
    altered: Collection[str] = (),
) -> list[str]:
    """Returns the ARNs to judge, with a managed policy's roles in its place. Raises `Unreadable`.

    A plan has the say on the environments of the keys in `altered`.
    """
    catalog = account.catalog

    def read(arns: Collection[str]) -> None:
        if errors := [error for each in account.read_all(arns) for error in each.errors]:
            raise errors[0]

    def load_users(arns: Collection[str]) -> None:
        if arns and (unknown := account.load_users(arns, regions)):
            raise Unreadable(" ".join(unknown))

    def unread(engine: Engine) -> set[str]:
        return {arn for key in keys for arn in policies.unread(engine.graph(), key)}

    def documents(engine: Engine) -> set[Document]:
        roles = (key for key in keys if catalog.kind(key).has(HoldsPolicies))
        return {it for key in roles for era in policies.eras(engine.graph(), key) for it in era.documents}

    def admitting(engine: Engine) -> set[str]:
        needed = (need.resource for key in keys for need in denied.needed(engine.context(key)))
        return {arn for arn in needed if catalog.kind(arn).has(Admits)}

    arns = [it for arn in narrowed for it in (attached_roles(aws, arn) if POLICY.owns(arn) else [arn])]
    keys = set(map(catalog.key, arns))
    read(arns)
    read(account.ask(unread))
    load_users(arns)
    if not (users := account.ask(lambda engine: {it for key in keys for it in engine.graph().users(key)})):
        return arns
    _note_mentions(account, users.difference(altered), account.ask(documents))
    # A mapping is no user of its function's role, so no search for those has found it.
    for kind in catalog.kinds:
        if kind.has(Polls) and (trait := kind.trait(ListedWithRoles)):
            for region in {Arn.parse(it).region for it in users if catalog.kind(it).name in kind.uses}:
                found = dict(trait.survey(aws, region)).items()
                read([arn for arn, used in found if not users.isdisjoint(map(catalog.key, used))])
    read(account.ask(admitting))
    return arns


def _note_mentions(account: LiveAccount, users: Collection[str], documents: Collection[Document]) -> None:
    """What their environments name, of what the policies have granted. It is taken to hold throughout."""
    catalog, environments = account.catalog, account.environments
    places = {(catalog.kind(user), Arn.parse(user).region) for user in users}
    for kind, region in places:
        if kind.has(HasEnvironment) and (granted := set(_granted(account, documents, region))):
            for user, named in environments.search(kind, region, granted).items():
                if (catalog.owner(user) or catalog.key(user)) in users:
                    refs = tuple(Ref(arn, only=Rule.STRIPPED_IN_USE) for arn in sorted(named))
                    account.note(user, Seen(f"{MENTIONS}/granted", refs=refs, since=0))


def _granted(account: LiveAccount, documents: Collection[Document], region: str) -> Iterator[str]:
    """A grant with a wildcard may be on anything of its service that exists."""
    yield from filter(is_called, resources_in(documents))
    allowing = (each for document in documents for each in statements(document, "Allow"))
    wide = (each for each in allowing if "*" in str(each.get("Resource", "*")))
    services = {str(it).lower().partition(":")[0] for each in wide for it in listed(each.get("Action", "*"))}
    for kind in account.catalog.kinds:
        is_named = kind.has(KnownByName) or kind.has(Admits)
        if isinstance(kind, Resource) and is_named and not services.isdisjoint((kind.service, "*")):
            with suppress(Unreadable):  # What the policies spell in full is still sought.
                yield from directory.listed(account.environments.lists, kind, region)
