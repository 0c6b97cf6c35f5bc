"""`--read-role`: which credentials read an account."""

from guardian.aws.boto import BotoAws
from guardian.model.arns import Arn, is_arn
from guardian.model.errors import AwsError, GuardianError, Unreadable

READ_ROLE_FORM = "--read-role 'arn:aws:iam::{account}:role/NAME'"


class OtherAccount(Unreadable):
    """Neither our own credentials nor the role to read with are for the account."""


def checked_read_role(template: str) -> str:
    role = template.replace("{account}", "0" * 12)
    if not is_arn(role) or Arn.parse(role).service != "iam" or ":role/" not in role:
        raise GuardianError(f"--read-role {template!r} is not a role's ARN. Write it like {READ_ROLE_FORM}.")
    return template


def reader_for(own: BotoAws, account: str, read_role: str | None, session_name: str = "guardian") -> BotoAws:
    """Credentials that can read `account`: the role, with `{account}` filled in, or else our own."""
    role = read_role and read_role.replace("{account}", account)
    if role and Arn.parse(role).account == account:
        try:
            return own.assuming(role, session_name)
        except AwsError:
            # A stack set skips the management account, so the role need not exist in the caller's own.
            if own.account != account:
                raise
    if own.account != account:
        raise OtherAccount(
            f"account {account} cannot be read with credentials for {own.account}. "
            f"Give a role to read with: {READ_ROLE_FORM}"
        )
    return own
