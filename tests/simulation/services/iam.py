"""Roles, instance profiles and OIDC providers. The stories about them belong to their users."""

import json

from tests.simulation.account import Harm, arn, name_of, stamp

POLICY = "arn:aws:iam::aws:policy/Basic"
OTHER_POLICY = "arn:aws:iam::aws:policy/Other"


def _trusting(sort, principal):
    return {"Statement": [{"Effect": "Allow", "Principal": {sort: principal}}]} if principal else {}


def create_role(account, name, policies=(POLICY,), trusts=None):
    role = arn("iam", f"role/{name}")
    needs = (trusts,) if trusts else ()
    account.put(role, identity=f"AROA{account.new_id():0>17}", policies=(), needs=needs)
    made = {"Path": "/", "RoleName": name, "Arn": role, "RoleId": account.get(role).identity}
    reply = {"Role": made | {"CreateDate": stamp(account.clock())}}
    request = {"RoleName": name, "AssumeRolePolicyDocument": json.dumps(_trusting("Federated", trusts))}
    account.called("iam", "CreateRole", request, reply)
    for policy in policies:
        attach(account, role, policy)
    return role


def attach(account, role, policy=POLICY):
    account.change(role, policies=tuple({*account.get(role).policies, policy}), faults=())
    return account.called("iam", "AttachRolePolicy", {"RoleName": name_of(role), "PolicyArn": policy})


def detach(account, role, policy=POLICY, attached_again=None):
    left = tuple(each for each in account.get(role).policies if each != policy)
    event = account.called("iam", "DetachRolePolicy", {"RoleName": name_of(role), "PolicyArn": policy})
    faults = ()
    if attached_again or not left:
        events = (attached_again, event) if left else ()
        faults = (Harm("stripped-in-use", role, events, needs_past=True, is_critical=not left),)
    account.change(role, policies=left, faults=faults)


def delete_role(account, role):
    for policy in sorted(account.get(role).policies):
        detach(account, role, policy)
    account.drop(role)
    account.called("iam", "DeleteRole", {"RoleName": name_of(role)})


def trust(account, role, other):
    document = json.dumps(_trusting("AWS", other))
    return account.called(
        "iam", "UpdateAssumeRolePolicy", {"RoleName": name_of(role), "PolicyDocument": document}
    )


def assume(account, role):
    """No event that Guardian subscribes to tells of this."""
    account.change(role, live=True)
    account.recorded.without_event("sts", "assume_role", {"RoleArn": role}, {})


def create_profile(account, name, role):
    profile = arn("iam", f"instance-profile/{name}")
    account.put(profile, needs=(role,))
    account.called("iam", "CreateInstanceProfile", {"InstanceProfileName": name})
    account.called(
        "iam", "AddRoleToInstanceProfile", {"InstanceProfileName": name, "RoleName": name_of(role)}
    )
    return profile


def empty_profile(account, profile):
    request = {"InstanceProfileName": name_of(profile), "RoleName": name_of(account.get(profile).needs[0])}
    account.change(profile, disabled=True)
    account.called("iam", "RemoveRoleFromInstanceProfile", request)


def delete_role_of(account, profile):
    """IAM has a role taken out of its profile first. That is one incident, and either may be named."""
    (role,) = account.get(profile).needs
    empty_profile(account, profile)
    account.change(profile, yields=True)
    account.change(role, stand_ins=(profile,))
    delete_role(account, role)


def delete_profile(account, profile):
    account.drop(profile)
    account.called("iam", "DeleteInstanceProfile", {"InstanceProfileName": name_of(profile)})


def create_provider(account, name):
    provider = arn("iam", f"oidc-provider/{name}.example.com")
    account.put(provider)
    account.called("iam", "CreateOpenIDConnectProvider", {"Url": f"https://{name}.example.com"})
    return provider


def delete_provider(account, provider):
    account.drop(provider)
    account.called("iam", "DeleteOpenIDConnectProvider", {"OpenIDConnectProviderArn": provider})


STORIES = ()
