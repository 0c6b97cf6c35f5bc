"""Which account a call goes to, and credentials that can read there. Everything here may block."""

import threading
from contextlib import suppress

from guardian.aws import BotoAws
from guardian.aws.failures import reported_as
from guardian.aws.read_role import READ_ROLE_FORM, OtherAccount, reader_for
from guardian.aws.sessions import new_session
from guardian.gate.judge import SignedCall
from guardian.gate.wire.signing import account_of
from guardian.model.calls import Actor
from guardian.model.errors import AwsError, GuardianError, Unreadable
from guardian.trail.actors import actor_of


class Accounts:
    """Only the command's environment names the proxy, so the gate's own reads never pass through it."""

    def __init__(self, home_region: str | None, read_role: str | None) -> None:
        self._home_region = home_region
        self._read_role = read_role
        self._session = new_session()
        self._own: BotoAws | None = None
        self._lock = threading.Lock()
        self._told: dict[str, str] = {}
        self.home: str | None = None
        """The home region of the settings, or else the profile's. Known once a call has been placed."""

    def note(self, access_key_id: str, account: str) -> None:
        self._told[access_key_id] = account

    def missing_credentials(self) -> str | None:
        """Why the gate has no credentials of its own, if it has none."""
        try:
            with self._lock, reported_as("AWS credentials"):
                credentials = self._session.get_credentials()
                return None if credentials and credentials.get_frozen_credentials() else "none were found"
        except GuardianError as error:
            return str(error).rstrip(".")

    def account_of(self, call: SignedCall) -> str:
        own, key = self._own_aws(call.region), call.access_key_id
        if key is None:
            raise Unreadable("the call is not signed, so its account is unknown")
        if key in self._told:
            return self._told[key]
        if self._is_own(key):
            return own.account
        with suppress(AwsError):
            return str(own.call("sts", "", "GetAccessKeyInfo", AccessKeyId=key)["Account"])
        if account := account_of(key):
            return account
        raise Unreadable("the call is signed with a key whose account could not be found")

    def reader(self, account: str, region: str) -> BotoAws:
        """An empty `account` is the gate's own, as it is for the check."""
        own = self._own_aws(region)
        try:
            return reader_for(own, account or own.account, self._read_role, "guardian-gate")
        except OtherAccount:
            raise Unreadable(
                f"the call goes to account {account}, and the gate's credentials are for {own.account}. "
                f"Give it a role to read with: {READ_ROLE_FORM}"
            ) from None

    def writer(self, reader: BotoAws) -> BotoAws:
        """A role for reading is unlikely to write, so the gate's own credentials come first."""
        own = self._own_aws(reader.region)
        return own if own.account == reader.account else reader

    def actor(self, call: SignedCall) -> Actor | None:
        """Whoever ran the gate, with the tool that made the call."""
        caller = self._own_aws(call.region).caller()
        return actor_of({"userIdentity": {"arn": caller}, "userAgent": call.user_agent})

    def _is_own(self, key: str) -> bool:
        with self._lock, reported_as("AWS credentials"):
            credentials = self._session.get_credentials()
            return credentials is not None and credentials.access_key == key

    def _own_aws(self, region: str) -> BotoAws:
        with self._lock:
            if self._own is None:
                with suppress(AwsError):
                    self.home = BotoAws(region=self._home_region, session=self._session).region
                # A provider block may be all that names a region.
                if not (self.home or region):
                    raise Unreadable("no region is set")
                self._own = BotoAws(region=self.home or region, session=self._session)
            return self._own
