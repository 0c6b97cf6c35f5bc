"""Which account and region each resource of a plan is in. An attachment's own values name neither."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from guardian.check.change import Values
from guardian.check.identity import own_arn
from guardian.check.terraform.code import Code
from guardian.model.arns import Arn, partition_of

_REGION = re.compile(r"[a-z]{2,4}(-[a-z]+)+-\d+")
_ACCOUNT = re.compile(r"\d{12}")
_CREDENTIALS = ("access_key", "assume_role", "profile", "shared_")
_ANYWHERE = "anywhere"


class Places:
    """A resource's own ARN tells, or else its provider's settings, or else the ARNs of its neighbours."""

    def __init__(
        self, code: Code, stored: Iterable[tuple[str, Values]], depends_on: Mapping[str, Collection[str]]
    ) -> None:
        """`stored` and `depends_on` are by block."""
        self._code, self._depends_on = code, depends_on
        self._seen: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        self._configured = cache(self._configured_by)
        self._commonest = cache(lambda key: Counter(self._seen[key]).most_common(1)[0][0])
        self._region = cache(lambda block: next(self._regions(block), ""))
        self._account = cache(lambda block: next(self._accounts(block), ""))
        for block, values in stored:
            groups = (block, code.provider(block), _ANYWHERE)
            for part, value in zip(("region", "account"), self._own(block, values), strict=True):
                for group in groups if value else ():
                    self._seen[part, group].append(value)
        self._providers = {code.provider(group or "") for part, group in self._seen if part == "account"} - {
            None
        }

    def near(self, block: str, values: Values) -> Arn:
        region, account = self._own(block, values)
        region, account = region or self._region(block), account or self._account(block)
        return Arn(partition_of(region), "", region, account, "")

    def is_guessed(self, block: str) -> bool:
        """One name in two accounts or regions is two objects, so a guess must not make them one."""
        provider = self._code.provider(block)
        if not provider or provider in self._providers or (provider == "aws" and not self._providers):
            return False
        # An alias that only changes the region, as for Lambda@Edge, is in the default provider's account.
        settings = (name for each in ("aws", provider) for name in self._code.provider_settings(each))
        is_same = not any(name.startswith(_CREDENTIALS) for name in settings)
        has_account = is_same or self._configured(provider, "assume_role", _ACCOUNT)
        return not (has_account and self._configured(provider, "region", _REGION))

    def _regions(self, block: str) -> Iterator[str]:
        yield from self._configured(self._code.provider(block), "region", _REGION)
        yield from self._usual("region", block)
        yield from self._configured("aws", "region", _REGION)

    def _accounts(self, block: str) -> Iterator[str]:
        yield from self._configured(self._code.provider(block), "assume_role", _ACCOUNT)
        yield from self._usual("account", block)

    def _configured_by(self, provider: str | None, setting: str, form: re.Pattern[str]) -> set[str]:
        literals = self._code.provider_setting(provider or "", setting)
        found = {match[0] for literal in literals if (match := form.search(literal))}
        return found if len(found) == 1 else set()

    def _usual(self, part: str, block: str) -> Iterator[str]:
        """A block that has left the code has no provider, so what it depended on stands in."""
        provider = self._code.provider(block)
        groups = (*([provider] if provider else self._depends_on.get(block, ())), _ANYWHERE)
        return (self._commonest((part, group)) for group in groups if (part, group) in self._seen)

    def _own(self, block: str, values: Values) -> tuple[str, str]:
        type = block.rpartition(".")[0].rpartition(".")[2]
        arn, region = own_arn(type, values, self._code.expressions(block)), values.get("region")
        own = Arn.parse(arn) if arn else Arn("", "", "", "", "")
        given = region if isinstance(region, str) and _REGION.fullmatch(region) else ""
        return own.region or given, own.account if _ACCOUNT.fullmatch(own.account) else ""
