"""Stories that cross services: one role, key or image, under workloads of any kind."""

from tests.simulation.account import arn
from tests.simulation.services import LATER, autoscaling, components, ec2, ecr, ecs, eks, iam, kms, sagemaker
from tests.simulation.services.dynamodb import Table
from tests.simulation.services.lambda_ import Function

_COMMON = "common"


def _at_once(step):
    step()
    yield 0


def _key_user(account, rng, name, key):
    """Makes a workload on a key. Returns the steps that take it off again."""
    kind = rng.choice(("secret", "table", "function", "cluster"))
    if kind == "cluster":
        return eks.delete_cluster(account, eks.create_control_plane(account, name, key=key))
    if kind == "function":
        return _at_once(Function(account, name, iam.create_role(account, name), key=key).delete)
    if kind == "table":
        user = Table(account, name, key)
    else:
        user = kms.Secret(account, name, kms.create_alias(account, name, key) if rng.random() < 0.5 else key)
    return _at_once(rng.choice((user.delete, lambda: user.encrypt_with(kms.create_key(account)))))


def _role_user(account, rng, name, role):
    kind = rng.choice(("function", "service", "group", "component"))
    if kind == "function":
        return _at_once(Function(account, name, role).delete)
    if kind == "service":
        ecr.push(account, name, "v1")
        return _at_once(
            ecs.Service(account, name, ecs.register(account, name, role, ecr.uri(name, "v1"))).delete
        )
    if kind == "group":
        template = ec2.Template(account, name, iam.create_profile(account, name, role))
        group = autoscaling.Group(account, name, template, "$Latest")
        return _at_once(lambda: group.launch_from(ec2.Template(account, f"{name}-v2"), 1))
    component = components.create(account, name, sagemaker.create_model(account, name, role))
    return _at_once(lambda: components.delete(account, component))


def _image_user(account, rng, name, image_uri):
    role = iam.create_role(account, name)
    if rng.random() < 0.5:
        return _at_once(Function(account, name, role, image_uri=image_uri).delete)
    return _at_once(ecs.Service(account, name, ecs.register(account, name, role, image_uri)).delete)


def key_taken_away(account, rng, name):
    key = kms.create_key(account)
    leave = _key_user(account, rng, name, key)
    yield LATER
    rng.choice((kms.disable, kms.schedule_deletion))(account, key)
    yield rng.choice((0, 5, LATER, LATER))
    if rng.random() < 0.5:
        yield from leave
    else:
        kms.revive(account, key, fully=rng.random() < 0.7)


def _tenancy(rng, leave, take_away, bring_back):
    """An app stays or leaves. One that leaves may take along what the others still use."""
    yield LATER
    if rng.random() < 0.7:
        yield from leave
        if rng.random() < 0.6:
            take_away()
    yield LATER
    bring_back()


def shares_a_role(account, rng, name):
    role = arn("iam", f"role/{_COMMON}")
    if not account.get(role):
        iam.create_role(account, _COMMON)

    def strip():
        if account.get(role).policies:
            iam.detach(account, role)

    yield from _tenancy(rng, _role_user(account, rng, name, role), strip, lambda: iam.attach(account, role))


def shares_a_key(account, rng, name):
    alias = account.get(arn("kms", f"alias/{_COMMON}"))
    (key,) = (alias or account.get(kms.create_alias(account, _COMMON, kms.create_key(account)))).needs
    leave = _key_user(account, rng, name, key)
    yield from _tenancy(rng, leave, lambda: kms.disable(account, key), lambda: kms.revive(account, key))


def shares_an_image(account, rng, name):
    tag = account.get(f"{ecr.repository_arn(_COMMON)}:v1")
    image = tag.image if tag else ecr.push(account, _COMMON, "v1")
    yield from _tenancy(
        rng,
        _image_user(account, rng, name, ecr.uri(_COMMON, "v1")),
        lambda: account.get(image) and ecr.delete(account, image),
        lambda: ecr.push(account, _COMMON, "v1", again=image),
    )


STORIES = (key_taken_away, key_taken_away)
FOR_ALL_APPS = (shares_a_role, shares_a_key, shares_an_image)
"""Every app of a run plays the same one of these."""
