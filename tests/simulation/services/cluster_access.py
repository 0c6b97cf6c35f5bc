"""What a cluster has besides its own role: access entries, pod identities, add-ons, and an OIDC provider."""

from tests.simulation.account import Harm, arn, name_of
from tests.simulation.services import LATER, eks, iam


def _part(cluster, kind, name):
    return arn("eks", f"{kind}/{name_of(cluster)}/{name}")


def _called(account, cluster, name, request, reply=None):
    return account.called("eks", name, {"clusterName": name_of(cluster), **request}, reply)


def _add(account, cluster, part, role, **fields):
    account.put(part, needs=(role,), role=role, **fields)
    account.change(cluster, needs=(*account.get(cluster).needs, part))


def _remove(account, cluster, part):
    account.change(cluster, needs=tuple(each for each in account.get(cluster).needs if each != part))
    account.drop(part)


def let_in(account, cluster, role):
    bound = ((role, account.get(role).identity),)
    _add(account, cluster, _part(cluster, "access-entry", name_of(role)), role, bound=bound, acts=False)
    _called(account, cluster, "CreateAccessEntry", {"principalArn": role})


def shut_out(account, cluster, role):
    _remove(account, cluster, _part(cluster, "access-entry", name_of(role)))
    _called(account, cluster, "DeleteAccessEntry", {"principalArn": role})


def _associate(account, cluster, role, verb):
    association = _part(cluster, "podidentityassociation", "a-1")
    _add(account, cluster, association, role)
    fields = {"namespace": "default", "serviceAccount": "app", "roleArn": role}
    reply = {"association": fields | {"associationId": "a-1", "associationArn": association}}
    request = fields if verb == "Create" else {"associationId": "a-1", "roleArn": role}
    _called(account, cluster, f"{verb}PodIdentityAssociation", request, reply)


def _update_addon(account, cluster, addon, role, *, fails=False):
    old = account.get(addon).role
    request = {"clusterName": name_of(cluster), "addonName": name_of(addon), "addonVersion": "v2"}
    account.change(addon, needs=(old, role))
    request["serviceAccountRoleArn"] = role
    event = yield from eks.slow_update(account, addon, "UpdateAddon", request, 90, fails)
    role = old if fails else role
    account.change(
        addon, role=role, needs=(role,), faults=(Harm("update-failed", addon, (event,)),) if fails else ()
    )


def admin_role_changes(account, rng, name):
    cluster, role = eks.create_control_plane(account, name), iam.create_role(account, f"{name}-admin")
    let_in(account, cluster, role)
    yield LATER
    change = rng.choice(("stripped", "deleted", "recreated", "recreated with its entry"))
    if change == "stripped":
        iam.detach(account, role)
        return
    iam.delete_role(account, role)
    yield LATER if change == "deleted" else 2
    iam.create_role(account, name_of(role))
    yield 2 if "entry" in change else LATER
    shut_out(account, cluster, role)
    yield 1
    let_in(account, cluster, role)


def pod_role_renamed(account, rng, name):
    cluster, old = eks.create_control_plane(account, name), iam.create_role(account, f"{name}-pods")
    _associate(account, cluster, old, "Create")
    yield LATER
    iam.delete_role(account, old)
    yield rng.choice((0, 5, LATER))
    _associate(account, cluster, iam.create_role(account, f"{name}-pods-v2"), "Update")


def addon_update(account, rng, name):
    cluster, old = eks.create_control_plane(account, name), iam.create_role(account, f"{name}-cni")
    addon = _part(cluster, "addon", "vpc-cni")
    _add(account, cluster, addon, old)
    request = {"addonName": name_of(addon), "addonVersion": "v1", "serviceAccountRoleArn": old}
    _called(account, cluster, "CreateAddon", request)
    yield LATER
    new, fails = iam.create_role(account, f"{name}-cni-v2"), rng.random() < 0.5
    yield from _update_addon(account, cluster, addon, new, fails=fails)
    if rng.random() < 0.5:
        iam.delete_role(account, old)
    if fails:
        yield LATER
        yield from _update_addon(account, cluster, addon, new)


def provider_deleted(account, rng, name):
    provider = iam.create_provider(account, name)
    role = iam.create_role(account, name, trusts=provider)
    if rng.random() < 0.7:
        iam.assume(account, role)
    yield LATER
    iam.delete_provider(account, provider)
    yield rng.choice((0, 5, LATER, LATER))
    if rng.random() < 0.5:
        iam.create_provider(account, name)
    else:
        iam.delete_role(account, role)


STORIES = (admin_role_changes, pod_role_renamed, addon_update, provider_deleted)
