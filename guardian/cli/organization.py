"""Runs a command's work in several accounts at once, through a role in each."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

import typer
from msgspec import structs

from guardian.aws.organization import Member, account_names
from guardian.aws.read_role import READ_ROLE_FORM, checked_read_role, reader_for
from guardian.cli.output import warn
from guardian.cli.progress import progress_bar
from guardian.cli.shared_options import kept_table
from guardian.model.arns import Arn
from guardian.model.errors import GuardianError
from guardian.model.findings import Finding

if TYPE_CHECKING:
    from guardian.cli.account import Account

T = TypeVar("T")

ACCOUNTS_AT_ONCE = 10


_option = partial(typer.Option, rich_help_panel="Several accounts")
AccountsOption = Annotated[
    list[str] | None, _option("--account", metavar="ID", help="Only this account. Repeatable.")
]


@dataclass(frozen=True)
class Selection:
    """The accounts that the options ask for."""

    is_org: bool
    units: tuple[str, ...]
    accounts: tuple[str, ...]
    read_role: str | None


class MemberFinding(Finding, frozen=True, kw_only=True):
    account_name: str | None = None


@dataclass(frozen=True)
class Visits(Generic[T]):
    members: list[Member]
    """All that were asked for, by name."""
    answers: dict[Member, T]
    """What those without a problem gave."""

    @property
    def is_complete(self) -> bool:
        return len(self.answers) == len(self.members)

    def warn_of_problems(self) -> None:
        warn(f"Account {each} is left out: {each.problem}" for each in self.members if each.problem)


@dataclass(frozen=True, kw_only=True)
class AccountOptions:
    org: Annotated[bool, _option("--org", help="Visit every active account of the organization.")] = False
    ou: Annotated[list[str] | None, _option(metavar="ID", help="Only those under this unit. Repeatable.")] = (
        None
    )
    account: AccountsOption = None
    read_role: Annotated[
        str | None, _option(metavar="ARN", help="Read each as this role: arn:aws:iam::{account}:role/NAME.")
    ] = None

    def selection(self, db: Path | None = None) -> Selection:
        is_org, accounts, read_role = self.org or bool(self.ou), self.account, self.read_role
        if is_org and read_role is None:
            raise GuardianError(f"--org needs a role to read each account with: {READ_ROLE_FORM}")
        if read_role is not None and (db or kept_table.get()):
            raise GuardianError("--db and --table each name one record, so neither goes with --read-role.")
        if read_role is not None and "{account}" not in checked_read_role(read_role):
            if is_org:
                raise GuardianError(f"With --org, the role needs {{account}} in it: {READ_ROLE_FORM}")
            accounts = accounts or [Arn.parse(read_role).account]
        return Selection(is_org, tuple(self.ou or ()), account_ids(accounts), read_role)


def account_ids(typed: Iterable[str] | None) -> tuple[str, ...]:
    """The console shows an id with dashes, and a list may have commas."""
    words = [word.strip() for each in typed or () for word in each.split(",")]
    for word in words:
        if not re.fullmatch(r"[0-9]{4}-?[0-9]{4}-?[0-9]{4}", word):
            raise GuardianError(f"--account {word!r} is not an account's id, which has 12 digits.")
    return tuple(dict.fromkeys(word.replace("-", "") for word in words))


def in_each_account(chosen: Selection, work: Callable[["Account"], T]) -> Visits[T]:
    """An account that cannot be read gets a `problem`, and stops no other."""
    from concurrent.futures import ThreadPoolExecutor, as_completed

    from guardian.cli.account import Account, connect

    own = connect()
    own.aws.caller()  # Without credentials this fails once, rather than for every account.

    def visit(member: Member) -> tuple[Member, T | None]:
        try:
            return member, work(Account(own.settings, reader_for(own.aws, member.account, chosen.read_role)))
        except GuardianError as error:
            return structs.replace(member, problem=str(error)), None

    with ThreadPoolExecutor(ACCOUNTS_AT_ONCE) as pool, progress_bar("Accounts") as progress:
        visits = [pool.submit(visit, member) for member in _members(own, chosen)]
        try:
            for done, _ in enumerate(as_completed(visits), start=1):
                progress(done, len(visits))
        finally:  # After Ctrl-C, no further account is begun.
            pool.shutdown(wait=False, cancel_futures=True)
    visited = [each.result() for each in visits]
    return Visits([member for member, _ in visited], {m: got for m, got in visited if got is not None})


def _members(own: "Account", chosen: Selection) -> Sequence[Member]:
    if not chosen.is_org:
        return [Member(account) for account in chosen.accounts or (own.aws.account,)]
    names = account_names(own.aws, chosen.units)
    where = f"under {', '.join(chosen.units)}" if chosen.units else "in the organization"
    if strangers := [account for account in chosen.accounts if account not in names]:
        raise GuardianError(f"There is no active account {', '.join(strangers)} {where}.")
    if not names:
        raise GuardianError(f"There is no active account {where}.")
    members = (Member(account, names[account]) for account in chosen.accounts or names)
    return sorted(members, key=lambda member: str(member).lower())


def with_account_name(finding: Finding, member: Member) -> MemberFinding:
    return MemberFinding(**structs.asdict(finding), account_name=member.name)
