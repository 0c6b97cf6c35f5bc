"""Finds a resource's identifiers in a text, such as an environment variable or a definition.

A text can be a secret. Only the identifiers that were sought come back, never a part of the text.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from guardian.model.advice import Fix, Loss
from guardian.model.arns import Arn
from guardian.model.facts import Ref, Seen, Set
from guardian.model.findings import Rule, Severity
from guardian.model.kinds import Environment

MENTIONS = "mentions"
"""The slot that refers to what a workload's environment names."""
HIDDEN_ENVIRONMENT = Set(MENTIONS, hidden=True)
"""For a call that may have changed an environment. CloudTrail does not show it, so this asks for a read."""
SEALED = Environment()
"""Without kms:Decrypt on a function's own key, Lambda gives an error in place of its variables."""
UNLISTED = Environment()
"""Stands for the old versions of a region that has too many to list."""
LOSS = Loss(
    Severity.WARNING,
    "Its environment or definition still names it, so whatever its code does with it will fail.",
    Fix("bring it back under its name, or deploy a configuration that no longer names it"),
    gap_is_harmless=True,
)
BUSY_LOSS = Loss(
    Severity.CRITICAL, f"{LOSS.impact} It was busy in its last 24 hours.", LOSS.fix, gap_is_harmless=True
)

_WORD = re.compile(r"[\w-]+")
_DOTTED = re.compile(r"[.+=@][\w-]")
_REST_OF_HOST = re.compile(r"(\.[\w-]+){0,2}\.amazonaws\.com")
_S3_HOST = re.compile(r"(?<![\w.-])s3([.-][\w-]+){0,2}$")
_HAS_SLASHES_IN_NAME = re.compile(r"arn:[^:]+:(ecr|iam|logs|secretsmanager|ssm):|\d+\.dkr\.ecr\.")
_NAMED_IN_VARIABLES = {
    "dynamodb": re.compile(r"table/([^/]+)"),
    "kinesis": re.compile(r"stream/([^/]+)"),
    "lambda": re.compile(r"function:([^:]+)"),
    "s3": re.compile(r"([^/]+)"),
    "secretsmanager": re.compile(r"secret:(.+)-\w{6}"),
    "sqs": re.compile(r"(.+)"),
    "ssm": re.compile(r"parameter(?:/(?=[^/]+$))?(.+)"),
}


class Identifiers:
    """ARNs, URLs, host names and generated ids. A search takes no longer for there being many."""

    def __init__(self, sought: Iterable[str]) -> None:
        self._sought = set(sought)
        self._lengths: dict[str, set[int]] = {}
        for each in self._sought:
            for last_word in _WORD.findall(each)[-1:]:
                self._lengths.setdefault(last_word, set()).add(len(each))

    def found_in(self, text: str) -> Iterator[str]:
        """Also inside a longer text, and before a qualifier or a path. `jobs` is not found in `jobs-v2`."""
        if self._lengths.keys().isdisjoint(_WORD.findall(text)):
            return
        for word in _WORD.finditer(text):
            for length in self._lengths.get(word[0], ()):
                start, end = word.end() - length, word.end()
                if start >= 0 and text[start:end] in self._sought and _stands_alone(text, start, end):
                    yield text[start:end]


class Targets:
    """Resources that are known to exist, by all that an environment may call them."""

    def __init__(self, arns: Iterable[str], more: Mapping[str, str] | None = None) -> None:
        """`more` gives the ARN of each identifier that does not follow from it, such as a database's host."""
        self._by_identifier = dict(more or {})
        self.by_name: dict[str, set[str]] = {}
        for arn in arns:
            self._by_identifier |= dict.fromkeys(spellings(arn), arn)
            if name := name_in_variables(arn):
                self.by_name.setdefault(name, set()).add(arn)
        self._identifiers = Identifiers(self._by_identifier)

    def identified_in(self, values: Iterable[str]) -> set[str]:
        return {self._by_identifier[each] for each in self._identifiers.found_in("\n".join(values))}


def mentioned(values: Collection[str], user: str, known: Sequence[Targets]) -> set[str]:
    """The ARNs that an environment names. A bare name that two resources have names neither."""
    found = {arn for each in known for arn in each.identified_in(values)}
    here = Arn.parse(user)
    own = re.split("[:/]", here.resource)[1:]
    for value in set(values).difference(own):
        named = (arn for each in known for arn in each.by_name.get(value, ()))
        near = {arn for arn in named if Arn.parse(arn)[2:4] in (("", ""), here[2:4])}
        found |= near if len({Arn.parse(arn).service for arn in near}) == 1 else set()
    return found


def mentioning(arns: Iterable[str]) -> Seen:
    return Seen(MENTIONS, refs=tuple(Ref(arn, only=Rule.DELETED_IN_USE) for arn in sorted(arns)))


def spellings(arn: str) -> list[str]:
    """The identifiers that an ARN gives: itself, a queue's URL, a bucket's host names."""
    _, service, region, account, name = Arn.parse(arn)
    domain = "amazonaws.com.cn" if region.startswith("cn-") else "amazonaws.com"
    if service == "sqs":
        hosts = (f"sqs.{region}.{domain}", f"{region}.queue.{domain}", f"{region}:sqs:path")
        return [arn, *(f"{host}/{account}/{name}" for host in hosts)]
    if service == "s3" and "/" not in name:
        return [arn, f"s3://{name}", f"{name}.s3", f".{domain}/{name}", f":s3:path/{name}"]
    if service == "secretsmanager":
        return [arn, re.sub(r"-\w{6}$", "", arn)]
    if service == "ecr":
        return [arn, f"{account}.dkr.ecr.{region}.{domain}/{name.removeprefix('repository/')}"]
    return [arn.removesuffix(":*")]


def name_in_variables(arn: str) -> str | None:
    """The bare name by which code is told of a table, bucket, queue, stream, function, secret or parameter.

    It counts only as the whole value of an environment variable.
    """
    parts = Arn.parse(arn)
    form = _NAMED_IN_VARIABLES.get(parts.service)
    return found[1] if form and (found := form.fullmatch(parts.resource)) else None


def _stands_alone(text: str, start: int, end: int) -> bool:
    """It can be part of another name: `jobs.fifo`, `eu.logs.s3.amazonaws.com`, `parameter/db/host`."""
    found, before = text[start:end], text[max(start - 1, 0) : start]
    if _WORD.fullmatch(found):
        return True  # An API's id is the first label of its host name.
    if found.endswith(".s3"):
        return not (before == "." or _WORD.match(before)) and bool(_REST_OF_HOST.match(text, end))
    if found.startswith(".amazonaws."):  # A bucket in the path, with or without a region in the host.
        return bool(_S3_HOST.search(text, max(start - 64, 0), start)) and not _DOTTED.match(text, end)
    if _DOTTED.match(text, end) or (_WORD.match(before) and not found.startswith(("arn:", ":"))):
        return False
    return not (text.startswith("/", end) and _HAS_SLASHES_IN_NAME.match(found))
