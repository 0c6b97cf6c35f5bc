"""Every kind's advice, for every harm that it can suffer, has only commands that the AWS CLI would take."""

from functools import cache
from itertools import product

import pytest
from msgspec.structs import replace

from guardian import services
from guardian.model.advice import Harm, Lost, Sufferer, Variant
from guardian.model.findings import Rule
from guardian.model.losses import advice_for
from guardian.model.traits import SlowUpdates
from guardian.services import remedies
from guardian.services.iam.profiles import EMPTIED
from testkit import samples
from testkit.account_log import BASIC, allowing
from testkit.commands import check_fix

SERVICES = services.enabled()
CATALOG = SERVICES.catalog
WAYS_TO_GO = (
    *("deleted", "archived", "expired by a lifecycle policy", "deleted with its repository", EMPTIED),
    *(remedies.DISABLED, remedies.SCHEDULED, remedies.WITHOUT_MATERIAL),
)
TO_A_USER = (
    *((Rule.DELETED_IN_USE, Variant.PLAIN, how) for how in WAYS_TO_GO),
    (Rule.REPLACED_IN_USE, Variant.PLAIN, None),
)
TO_A_ROLE = tuple(
    (Rule.STRIPPED_IN_USE, variant, None) for variant in (Variant.LAST_POLICY, Variant.REATTACHED)
)
ENDINGS = (Variant.FAILED, Variant.MIXED, Variant.DOWN, Variant.STUCK)


@cache
def sample_arns():
    told = (call for timeline in samples.timelines() for call in timeline)
    calls = [*(call for service in SERVICES for call in samples.modelled(service)), *told]
    arns = (fact.resource for call in calls for fact in SERVICES.interpret(call, 0).facts)
    return {CATALOG.kind(arn): arn for arn in arns}


def arn_of(kind):
    return sample_arns().get(kind)


def advice_to(user):
    own = arn_of(user)
    for target in (kind for kind in CATALOG.kinds if user in CATALOG.reaching([kind]) and arn_of(kind)):
        lost = arn_of(target)
        sufferer = Sufferer(arn=own, path=(own, lost), slot="target:main")
        losses = [each.loss for each in user.references if each.loss and each.is_to(target)]
        for rule, variant, how in (*TO_A_USER, *(TO_A_ROLE if target.name == "role" else ())):
            about = {"resource": lost, "kind": target.name, "sufferers": (sufferer,), "wanted": BASIC}
            harm = Harm(rule=rule, variant=variant, actual=how, lost=(Lost("s3", allowing("s3:*")),), **about)
            yield from (advice_for(loss, harm, user, target) for loss in losses)
            yield user.advise(harm) if user.advise and user.has(SlowUpdates) else None
    for variant, slot in product(ENDINGS if user.has(SlowUpdates) else (), ("config", "reserve:live")):
        yield user.advise(
            Harm(rule=Rule.UPDATE_FAILED, variant=variant, resource=own, kind=user.name, slot=slot)
        )


@pytest.mark.parametrize("lost", ["role", "endpoint config", "model"])
def test_no_fix_offers_to_restore_what_was_never_seen(lost):
    target = next(kind for kind in CATALOG.kinds if kind.name == lost)
    seen = Harm(rule=Rule.DELETED_IN_USE, resource=arn_of(target), kind=lost)
    offers = {True: [], False: []}
    for user, is_defined in product(filter(arn_of, CATALOG.reaching([target])), offers):
        sufferer = Sufferer(arn=arn_of(user), path=(arn_of(user), seen.resource), slot="target:main")
        harm = replace(seen, sufferers=(sufferer,), is_defined=is_defined)
        losses = [each.loss for each in user.references if each.loss and each.is_to(target)]
        advice = [
            user.advise and user.advise(harm),
            *(advice_for(each, harm, user, target) for each in losses),
        ]
        offers[is_defined] += [user.name for each in advice if "guardian restore" in repr(each)]
    assert offers[True]
    assert offers[False] == []


@pytest.mark.parametrize(
    "user", [kind for kind in CATALOG.kinds if kind.workload], ids=lambda kind: kind.name
)
def test_each_command_fits_its_model(user):
    assert arn_of(user)
    for advice in filter(None, advice_to(user)):
        check_fix("".join(f"\n  {line}" for line in advice.commands).replace("{id}", "27ed8c6f4f3d"))
