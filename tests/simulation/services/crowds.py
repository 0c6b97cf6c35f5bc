"""More users than one commit, one round of reads or one finding's list holds."""

import json

from tests.simulation.account import name_of
from tests.simulation.services import LATER, ecr, iam, kms
from tests.simulation.services.lambda_ import Function

SIZE = 110
BYSTANDER = "bystander"


def crowded_role(account, rng, name):
    role = iam.create_role(account, name)
    functions = [Function(account, f"{name}-{number}", role) for number in range(SIZE)]
    yield LATER
    change = rng.choice(("harmless", "stripped", "stripped", "deleted"))
    if change == "harmless":
        iam.attach(account, role, iam.OTHER_POLICY)
    elif change == "deleted":
        iam.delete_role(account, role)
    else:
        iam.detach(account, role)
        for _ in range(60):
            yield 1.5
            request = {"RoleName": name_of(role), "PolicyDocument": json.dumps({})}
            account.called("iam", "UpdateAssumeRolePolicy", request)
    yield LATER
    for function in functions[: rng.choice((SIZE // 2, SIZE))]:
        function.delete()


def crowded_key(account, rng, name):
    key = kms.create_key(account)
    for number in range(SIZE):
        kms.Secret(account, f"{name}-{number}", key)
    yield LATER
    rng.choice((kms.disable, kms.schedule_deletion))(account, key)
    yield LATER
    kms.revive(account, key)


def images_expire(account, rng, name):
    images = [ecr.push(account, name, f"v{number}") for number in range(SIZE)]
    Function(account, name, iam.create_role(account, name), image_uri=ecr.uri(name, f"v{SIZE - 1}"))
    yield LATER
    for image in images[: rng.choice((SIZE - 1, SIZE))]:
        ecr.expire(account, image)


def bystander(account, rng, name):
    """Its role is stripped while the crowd is at its worst."""
    role = iam.create_role(account, BYSTANDER)
    Function(account, BYSTANDER, role)
    yield LATER
    yield rng.uniform(0, 60)
    iam.detach(account, role)


STORIES = ()
CROWDS = (crowded_role, crowded_key, images_expire)
"""A crowded run plays one of these beside its usual stories."""
