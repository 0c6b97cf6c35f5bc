"""Facts as they may leave the account. Only what this file lists leaves as it is.

All other text is replaced word by word, and a word gets the same placeholder wherever it stands. So
`orders-v1` joins up in an ARN, a slot's name and a policy's `orders-*`, as it did before.
"""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import msgspec

from guardian.model.arns import GLOBAL_REGION
from guardian.model.commands import ApiCall
from guardian.model.facts import Fact
from guardian.model.policies import DELETED_ROLE
from guardian.model.traits import HasRoutes
from guardian.rules.blocked import DRY_RUN
from guardian.services.registry import Services

_OUR_OWN = frozenset({"type", "origin", "state", "outcome", "only", "binds", "by", "how", "undoes", "tool"})
"""Fields whose text Guardian chooses from a fixed list."""
_LEFT_OUT = frozenset({"definition", "reason", "source_identity"})
"""Fields that only advice and `restore` read."""

_STRUCTURE = frozenset({
    "arn", "session", "assumed-role", "user", "root", "policy", "inline", "permission",
    "scaling", "version", "stream", "no", "revision", "$LATEST", "$Latest", "$Default", "CUSTOM",
    "Version", "Statement", "Effect", "Allow", "Deny", "Action", "NotAction", "Resource", "NotResource",
    "Principal", "NotPrincipal", "AWS", "Service", "Federated", "Condition", "2012-10-17",
    "MinCapacity", "MaxCapacity", "access-entry", "kube-proxy",
})  # fmt: skip
"""Words that rules look for, besides those that the kinds' ARNs are made of."""
_PUBLIC = re.compile(
    r"""(af|ap|ca|cn|eu|eusc|il|me|mx|sa|us)(-(gov|iso[a-z]?|de))?-(north|south|central)?(east|west)?-\d
    | (newest-up-to-)?\d{1,5}                                          # A version's number, or a count.
    | v?\d{1,2}\.\d{1,3}(\.\d{1,3}(-eksbuild\.\d+|-[0-9a-f]{8})?)?     # An engine's or an add-on's version.
    | (AL2|AL2023|BOTTLEROCKET|WINDOWS)(_(x86|ARM|64|GPU|STANDARD|NVIDIA|NEURON|FIPS|CORE|FULL|20\d\d))+
    | [a-z0-9-]+\.amazonaws\.com                                       # A service's principal.
    | read-\d+\.\d+""",
    re.VERBOSE,
)
_READ_BY_RULES = re.compile(
    rf"""(Arn|String)(Not)?(Like|Equals) | Bool | true | false              # What a policy's condition tests.
    | (?i:aws:(SourceArn|SourceAccount|SourceOwner|SecureTransport))
    | \d{{4}}-\d\d-\d\dT[\d:.]{{8,15}}Z                                      # When a schedule ends.
    | {re.escape(DELETED_ROLE)} | {re.escape(DRY_RUN)}""",
    re.VERBOSE,
)
"""Texts that leave only as a whole."""
_SEGMENT = re.compile(r"arn:[a-z-]+:iam::aws:policy/[\w/-]+|[^:/@\s]+")
_WORD = re.compile(r"^(?:ami|lt|sg)-|(?P<word>[^\W_]+)")
_ACTION = re.compile(r"(?P<service>[A-Za-z0-9-]+):[A-Za-z*?]+")
_ERROR_CODE = re.compile(r"[A-Za-z.]+(?=:|$)")


class Disguise:
    def __init__(self, services: Services) -> None:
        kinds = services.catalog.kinds
        literals = (re.sub(r"\\|\?P<\w+>|\[.*?]", "", kind.pattern) for kind in kinds)
        self._services = {"iam", "sts", "s3", "firehose", "kinesis", *(kind.service for kind in kinds)}
        self._words = {*_STRUCTURE, *GLOBAL_REGION, *self._services}
        self._words.update(re.findall(r"[A-Za-z][A-Za-z-]+", " ".join(literals)))
        # A route's value is the name of a slot, as `integration:a1b2c3` is.
        self._words.update(it.ends.rstrip(":") for kind in kinds if (it := kind.trait(HasRoutes)))
        self._operations = {"LiveRead", *(name for _, name in services.wanted)}
        self._placeholders: dict[str, str] = {}
        self._made: Counter[tuple[str, int]] = Counter()

    def fact(self, fact: Fact) -> Fact:
        return msgspec.convert(self._value("", msgspec.to_builtins(fact)), Fact)

    def text(self, text: str) -> str:
        if _READ_BY_RULES.fullmatch(text):
            return text
        return _SEGMENT.sub(lambda segment: self._segment(segment[0]), text)

    def _value(self, field: str, value: Any) -> Any:
        match value:
            case dict() if field == "tags":
                return {self._replaced(key): self._replaced(each) for key, each in value.items()}
            case dict():
                return {key: self._value(key, each) for key, each in value.items() if key not in _LEFT_OUT}
            case list() | tuple():
                return [self._value(field, each) for each in value]
            case str():
                return self._string(field, value)
        return value  # A flag, a time or a count.

    def _string(self, field: str, text: str) -> str:
        if field in _OUR_OWN or (field == "name" and text in self._operations):
            return text
        if field in ("slot", "about"):
            family, colon, name = text.partition(":")
            return family + colon + self.text(name)
        if field == "error":
            return code[0] if (code := _ERROR_CODE.match(text)) else self._replaced(text)
        return self._document(text) if field == "document" else self.text(text)

    def _document(self, text: str) -> str:
        """A policy, or the call that puts a setting back."""
        with suppress(ValueError):
            call = ApiCall.from_document(text)
            # A parameter's name is AWS's, and rules look for it, as for AddPermission's `SourceArn`.
            params = {name: self._json(name, each) for name, each in call.params.items()}
            return ApiCall(call.service, call.operation, params).as_document()
        with suppress(ValueError):
            return json.dumps(self._json("", json.loads(text)))
        return self.text(text)

    def _json(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(name): self._json(name, each) for name, each in value.items()}
        if isinstance(value, list):
            return [self._json(key, each) for each in value]
        if value is None or isinstance(value, bool) or _PUBLIC.fullmatch(text := str(value)):
            return value
        action = _ACTION.fullmatch(text) if key in ("Action", "NotAction") else None
        return text if action and action["service"].lower() in self._services else self.text(text)

    def _segment(self, text: str) -> str:
        """A word is kept where it stands alone or first. Secret `db` is `db-AbC123` too, and fits `db*`."""
        if text in self._words or text.startswith("arn:") or _PUBLIC.fullmatch(text):
            return text
        first = re.split(r"[\W_]", text)[0]
        kept = first if first in self._words else ""
        return kept + self._replaced(text.removeprefix(kept))

    def _replaced(self, text: str) -> str:
        return _WORD.sub(lambda found: self._placeholder(found[0]) if found["word"] else found[0], text)

    def _placeholder(self, word: str) -> str:
        """It keeps the shapes that ARNs need: an account's 12 digits, and a secret's last six letters."""
        word = word.casefold()  # IAM's and SageMaker's names ignore case.
        if word not in self._placeholders:
            if len(word) > 6 and re.fullmatch("[0-9a-f]+", word):
                shape = "9" if word.isdigit() else "a", len(word)
            else:
                shape = ("y", 6) if len(word) == 6 else ("x", 5)
            self._made[shape] += 1
            self._placeholders[word] = shape[0] + str(self._made[shape]).zfill(shape[1] - 1)
        return self._placeholders[word]
