"""KMS keys, and the aliases that lead to them."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from guardian.model.arns import Arn, is_arn
from guardian.model.calls import Call
from guardian.model.facts import Exists, Gone, Ref, Seen, Statement
from guardian.model.kinds import Handler, Hints, Reading
from guardian.model.reading import Aws
from guardian.model.times import DAY
from guardian.model.traits import Copied
from guardian.services import paths
from guardian.services.declare import Get, Reference, Resource, Said, Service, Type
from guardian.services.reads import moment
from guardian.services.remedies import DISABLED, SCHEDULED, UNAVAILABLE, WITHOUT_MATERIAL, revive_key

_KEY_OR_ALIAS = re.compile(r"key/[\w-]{1,128}|alias/(?!aws/)[\w/:-]{1,250}", re.ASCII)
_LONGEST_WAIT = 30
"""In days. It is also the default."""
# Not the plain "deleted", which would give way to how it first went: every key is scheduled first.
_DELETED = Gone(how="deleted for good")
_OUT_OF_USE = {"Disabled": DISABLED, "PendingImport": WITHOUT_MATERIAL, "Unavailable": UNAVAILABLE}


def _resolve(given: str, near: Arn) -> str | None:
    """A key's id or ARN, or an alias or its ARN. An AWS managed key cannot be taken away, and is left out."""
    resource = given if given.startswith("alias/") else f"key/{given}"
    key = Arn.parse(given) if is_arn(given) else near._replace(service="kms", resource=resource)
    return str(key) if _KEY_OR_ALIAS.fullmatch(key.resource) else None


def _on_key(says: Statement | Callable[[Call], Statement]) -> Handler:
    def handle(call: Call) -> Said:
        given = paths.texts([call.response, call.request], "KeyId|key-id")
        # An ARN comes first, as only that says whose key it is.
        spellings = sorted((*given, *call.resources), key=lambda spelling: not is_arn(spelling))
        keys = (KEY.named(spelling, call.home()) for spelling in spellings)
        if key := next(filter(None, keys), None):
            yield key, says(call) if callable(says) else says

    return handle


def _scheduled(call: Call) -> Gone:
    days = paths.number(call.request | call.response, "pendingWindowInDays") or _LONGEST_WAIT
    final_at = moment(call.response.get("deletionDate")) or call.at + min(days, _LONGEST_WAIT) * DAY
    # The primary of a multi-Region key has no date while its replicas remain.
    is_waiting = call.response.get("keyState") == "PendingReplicaDeletion"
    return Gone(how=SCHEDULED, final_at=None if is_waiting else final_at)


def _read_key(aws: Aws, arn: str, _: Hints) -> Reading:
    key = KEY.describe(aws, arn)
    if key is None:
        return Reading((_DELETED,))
    if key["KeyState"] in ("PendingDeletion", "PendingReplicaDeletion"):
        return Reading((Gone(how=SCHEDULED, final_at=moment(key.get("DeletionDate"))),))
    how = _OUT_OF_USE.get(key["KeyState"])
    return Reading((Gone(how=how) if how else Exists(),))


def _if_disabled(values: dict[str, Any]) -> Gone | None:
    return Gone(how=DISABLED) if str(paths.first(values, "IsEnabled|Enabled")).lower() == "false" else None


_DESCRIBE = Get("DescribeKey", {"KeyId": "{arn}"}, at="KeyMetadata", missing="NotFoundException")

KEY: Resource = Resource(
    name="key",
    arn="kms:{region}:{account}:key/{KeyId}",
    pattern=r"key/.+",
    resolve=_resolve,
    get=_DESCRIBE,
    read=_read_key,
    remedy=revive_key,
    types=(
        Type(
            "aws_kms_key aws_kms_replica_key aws_kms_external_key AWS::KMS::Key",
            "id",
            deleted=Gone(how=SCHEDULED),
            out_of_use=_if_disabled,
        ),
    ),
)


def _alias_shown(aws: Aws, arn: str, key: dict[str, Any], hints: Hints) -> Reading:
    """A move whose event is lost is dated from the new key's creation, the earliest that it can have been.

    Dated from this read, it would make a secret's newer value seem to be encrypted with the old key.
    """
    since = moment(key.get("CreationDate")) if hints.is_known else None
    return ALIAS.shown(aws, arn, key, Seen("target", key["Arn"], (Ref(key["Arn"]),), since=since))


# What was encrypted through an alias still needs that key when the alias moves or is deleted.
ALIAS: Resource = Resource(
    name="key alias",
    arn="kms:{region}:{account}:alias/{AliasName}",
    pattern=r"alias/.+",
    resolve=_resolve,
    label=lambda arn: f"key {Arn.parse(arn).resource}",
    guarded=False,
    traits=(Copied(),),
    put="CreateAlias UpdateAlias",
    get=replace(_DESCRIBE, then=_alias_shown),
    references=(Reference("TargetKeyId|Arn", KEY, slot="target"),),
    types=(Type("aws_kms_alias"), Type("AWS::KMS::Alias")),
)
KEYS = (KEY, ALIAS)
"""For other services: what a field that takes a key can name."""


def _alias_in(call: Call) -> str | None:
    return ALIAS.named(paths.text(call.request, "aliasName"), call.home())


SERVICE = Service(
    name="kms",
    kinds=KEYS,
    calls={
        "DisableKey": _on_key(Gone(how=DISABLED)),
        "ScheduleKeyDeletion": _on_key(_scheduled),
        # It was out of use already, so an EnableKey in the same second comes after this.
        "CancelKeyDeletion": _on_key(Gone(how=DISABLED, implied=True)),
        "EnableKey": _on_key(Exists()),
        "DeleteImportedKeyMaterial": _on_key(Gone(how=WITHOUT_MATERIAL)),
        "DeleteExpiredKeyMaterial": _on_key(Gone(how=WITHOUT_MATERIAL)),
        "ImportKeyMaterial": _on_key(Exists(undoes=WITHOUT_MATERIAL)),
        "DeleteKey": _on_key(_DELETED),
    },
    state_events={"KMS Imported Key Material Expiration": _on_key(Gone(how=WITHOUT_MATERIAL))},
    dangerous=frozenset({"DisableKey", "ScheduleKeyDeletion", "DeleteImportedKeyMaterial"}),
    unlinks={"DeleteAlias": _alias_in},
)
