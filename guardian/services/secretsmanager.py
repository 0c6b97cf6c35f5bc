"""Secrets. Each uses the KMS key that encrypted its current value, and that value is never read."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from guardian.model.arns import Arn, is_arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Ref, Set
from guardian.model.kinds import Hints, Kind, Reading
from guardian.model.reading import Aws, pages
from guardian.model.traits import KnownByName
from guardian.services import paths
from guardian.services.declare import CRITICAL, Fix, Get, List, Loss, Reference, Resource, Said, Service, Type
from guardian.services.declare.slots import as_seen, refs, slot_of, slot_with
from guardian.services.kms import KEYS
from guardian.services.reads import moment

_KEY = "key"
_CURRENT = "AWSCURRENT"
_NAME = re.compile(r"[\w/+=.@!-]{1,512}", re.ASCII)
_SUFFIX = re.compile(r"-[A-Za-z0-9?]{6}$")


def _name(arn: str) -> str:
    return _SUFFIX.sub("", Arn.parse(arn).resource.partition(":")[2])


def has_suffix(arn: str) -> bool:
    """Such an ARN does not name a secret that was made again under its name."""
    return _SUFFIX.search(arn) is not None


def _named(near: Arn, name: str) -> str:
    """Only replies carry the six generated characters. AWS takes an ARN without them, unless the name ends
    in six such of its own. Question marks are IAM's way to leave them open."""
    return near.sibling(f"secret:{name}-??????" if _SUFFIX.search(name) else f"secret:{name}")


def _setting(secret: str) -> str:
    return Arn.parse(secret).sibling(f"key-setting:{_name(secret)}")


def _resolve(given: str, near: Arn) -> str | None:
    if is_arn(given):
        return ":".join(given.split(":")[:7])  # ECS adds a JSON key, a stage and a version.
    return _named(near._replace(service="secretsmanager"), given) if _NAME.fullmatch(given) else None


def _changed(call: Call, secret: str) -> Said:
    has_value = "versionId" in call.response or paths.mentions(call.request, "SecretString|SecretBinary")
    stages = paths.every(call.request, "VersionStages[]|VersionStage")
    if call.name == "CreateSecret" or paths.mentions(call.request, "KmsKeyId"):
        says = slot_of(_KEY, [_ON_KEY], call.request, secret)
        says = replace(says, needs_old=call.name == "UpdateSecret" and not has_value)
    elif (has_value or call.name != "UpdateSecret") and (not stages or _CURRENT in stages):
        # A new value is encrypted with the key that the secret's setting leads to now.
        says = Set(_KEY, keeps_value=True)
    else:
        return
    yield from ((holder, says) for holder in (secret, _setting(secret)))


def _discover(aws: Aws, region: str) -> Iterator[str]:
    return (arn for arn, secret in SECRET.listing(aws, region) if refs([_ON_KEY], secret, arn))


def _reading(aws: Aws, arn: str, secret: dict[str, Any], _: Hints) -> Reading:
    key = as_seen(slot_of(_KEY, [_ON_KEY], secret, arn))
    # LastChangedDate also moves with a tag or a description, so it serves only where no key can be lost.
    since = _current_value_time(aws, secret["ARN"]) if key.refs else moment(secret.get("LastChangedDate"))
    return SECRET.shown(aws, arn, secret, replace(key, since=since, rebinds=True))


def _current_value_time(aws: Aws, arn: str) -> float | None:
    listed = list(pages(aws, "secretsmanager", Arn.parse(arn).region, "ListSecretVersionIds", SecretId=arn))
    current = (
        it for it in paths.every(listed, "Versions[]") if _CURRENT in paths.every(it, "VersionStages[]")
    )
    return moment(paths.first(list(current), "CreatedDate"))


_UNREADABLE = "The secret can be neither read nor rotated. Only copies already fetched work."
_ON_KEY = Reference("KmsKeyId", KEYS, Loss(CRITICAL, _UNREADABLE))

# A deleted workload lets go of everything, and RestoreSecret does not say which key it takes up again.
SETTING = Kind(
    name="secret's key setting",
    service="secretsmanager",
    pattern=r"key-setting:.+",
    guarded=False,
    references=(_ON_KEY,),
)
SECRET: Resource = Resource(
    name="secret",
    arn="secretsmanager:{region}:{account}:secret:{ARN|SecretId|Name}",
    pattern=r"secret:(?P<name>.+?)(?:-[A-Za-z0-9?]{6})?",
    resolve=_resolve,
    key=lambda arn: _named(Arn.parse(arn), _name(arn)),
    workload=True,
    traits=(KnownByName(),),
    create="CreateSecret",
    delete="DeleteSecret",
    calls={
        "CreateSecret UpdateSecret PutSecretValue UpdateSecretVersionStage RotationSucceeded": _changed,
        "RestoreSecret": lambda _, secret: (Exists(), slot_with(_KEY, (Ref(_setting(secret)),))),
    },
    get=Get(
        "DescribeSecret",
        {"SecretId": "{name}"},
        missing="ResourceNotFoundException",
        gone_if=("DeletedDate", ""),
        born="CreatedDate",
        tags="Tags",
        arn="ARN",
        then=_reading,
    ),
    listed=List("ListSecrets", "SecretList[]"),
    discover=_discover,
    actions=("secretsmanager:ListSecretVersionIds",),
    references=(_ON_KEY, Reference(None, SETTING, slot=_KEY)),
    remedy=Fix(
        "restore the secret. If it is gone for good, make it again, and give its users the new ARN",
        "secretsmanager restore-secret --secret-id {name}",
    ),
    types=(Type("aws_secretsmanager_secret"), Type("AWS::SecretsManager::Secret")),
)

# Each rotation first puts a pending value, which changes nothing here.
_BECOMES_CURRENT = {"versionStages": [_CURRENT, {"exists": False}]}

SERVICE = Service(name="secretsmanager", kinds=(SECRET, SETTING), only={"PutSecretValue": _BECOMES_CURRENT})
