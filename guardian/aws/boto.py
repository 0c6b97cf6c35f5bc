"""`Aws` on botocore, which starts faster than boto3 and makes the same clients."""

import copy
import os
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from guardian import __version__
from guardian.aws.failures import NO_REGION, THROTTLED, refuse_unimplemented, reply_of, reported_as
from guardian.aws.pacing import Pacer
from guardian.aws.regions import mistake_in
from guardian.aws.sessions import acting_as, chosen, loader, new_session, session_for_roles
from guardian.model.arns import Arn
from guardian.model.errors import AwsError
from guardian.model.times import MINUTE

_CONNECT_SECONDS = 3
_READ_SECONDS = 10
_SET_UP = "AWS settings"


class BotoAws:
    """Safe to share between threads. Nothing is loaded or called until it is needed.

    `session` is a botocore session, for credentials other than the environment's.
    A command's `--region` outranks `region`, which comes from the settings.
    """

    def __init__(self, *, account: str | None = None, region: str | None = None, session: Any = None) -> None:
        self._account = account
        self._clients = _Clients(lambda: session or new_session(), region)
        self._pacer: Pacer | None = None
        self._role: Any = None
        """The credentials of the role that it acts as, if any."""
        self._role_clients = _Clients(session_for_roles, region)
        # Paging through history outruns this quota at once, so it is paced even in the foreground.
        self._history_pacer = Pacer(1, burst_seconds=0)

    def paced(self, pacer: Pacer | None = None) -> Self:
        """The same clients for background reads: its `call` waits for its share of the quota."""
        twin = copy.copy(self)
        twin._pacer = pacer or Pacer()
        return twin

    def for_a_person(self, patience: float = 2 * MINUTE) -> Self:
        """Paced for reads that somebody waits for: half of each quota, and a throttle is waited out."""
        return self.paced(Pacer(0.5, burst_seconds=20, patience=patience))

    def assuming(self, role: str, session_name: str) -> "BotoAws":
        """Act as a role. Raises `AwsError` at once if it cannot be assumed."""
        from botocore.credentials import RefreshableCredentials

        def assume() -> dict[str, str]:
            reply = self.call("sts", "", "AssumeRole", RoleArn=role, RoleSessionName=session_name)
            given = reply["Credentials"]
            return {
                "access_key": given["AccessKeyId"],
                "secret_key": given["SecretAccessKey"],
                "token": given["SessionToken"],
                "expiry_time": given["Expiration"].isoformat(),
            }

        # An update may be followed for longer than the role's credentials last.
        credentials = RefreshableCredentials.create_from_metadata(assume(), assume, "assume-role")
        other = BotoAws(account=Arn.parse(role).account, region=self.region)
        other._clients = _Clients(lambda: new_session(credentials), self.region)
        # All roles share their clients, and so their connections. Making them is most of a small scan's work.
        other._role, other._role_clients = credentials, self._role_clients
        return other

    @property
    def account(self) -> str:
        return self._account or self._identity["Account"]

    @property
    def region(self) -> str:
        with reported_as(_SET_UP):
            region = self._clients.default_region()
        if not region:
            raise AwsError(_SET_UP, "NoRegionError", NO_REGION)
        return region

    def caller(self) -> str:
        """The ARN that these credentials act as."""
        return self._identity["Arn"]

    @cached_property
    def _identity(self) -> dict[str, str]:
        return self.call("sts", "", "GetCallerIdentity")

    def client(self, service: str, region: str = "") -> Any:
        """The SDK's own client. It is not paced, and its calls raise the SDK's errors."""
        with reported_as(service):
            return self._clients.get(service, region)

    def call(self, service: str, region: str, operation: str, /, **params: Any) -> dict[str, Any]:
        pacer = self._pacer or (self._history_pacer if operation == "LookupEvents" else None)
        if pacer is None:
            return self._send(service, region, operation, params)
        quota = service, region, operation
        while True:
            pacer.wait(*quota)
            try:
                reply = self._send(*quota, params)
            except AwsError as error:
                if error.code in THROTTLED or _was_retried(reply_of(error)):
                    pacer.throttled(*quota)
                if pacer.is_worth_retrying(*quota, was_refused=error.code in THROTTLED):
                    continue
                raise
            if _was_retried(reply):
                pacer.throttled(*quota)
            pacer.is_worth_retrying(*quota, was_refused=False)
            return reply

    def page_tokens(self, service: str, operation: str) -> tuple[str, str] | None:
        """The names of a list's token in the request and in the reply, if it has one plain token."""
        from botocore.exceptions import DataNotFoundError

        try:
            paginator = loader().load_service_model(service, "paginators-1")["pagination"].get(operation, {})
        except DataNotFoundError:
            return None
        tokens = paginator.get("input_token"), paginator.get("output_token")
        return tokens if all(isinstance(token, str) and token.isalnum() for token in tokens) else None

    def _send(self, service: str, region: str, operation: str, params: dict[str, Any]) -> dict[str, Any]:
        from botocore import xform_name
        from botocore.exceptions import EndpointConnectionError

        with reported_as(f"{service}:{operation}"), acting_as(self._role):
            client = (self._role_clients if self._role else self._clients).get(service, region)
            client.meta.service_model.operation_model(operation)  # Raises if this SDK lacks it.
            try:
                reply: dict[str, Any] = getattr(client, xform_name(operation))(**params)
            except EndpointConnectionError:
                if (name := region or self._clients.default_region()) and (mistake := mistake_in(name)):
                    raise AwsError(_SET_UP, "UnknownRegion", mistake) from None
                raise
            # API Gateway streams an export, and that can fail as the call can.
            return reply | {"body": reply["body"].read()} if hasattr(reply.get("body"), "read") else reply


def _was_retried(reply: dict[str, Any]) -> bool:
    """The SDK absorbs a first throttle, and this is the only sign that it leaves."""
    return bool(reply.get("ResponseMetadata", {}).get("RetryAttempts"))


class _Clients:
    def __init__(self, make_session: Callable[[], Any], region: str | None) -> None:
        self._make_session = make_session
        self._region = chosen().region or region
        self._made: dict[tuple[str, str | None], Any] = {}
        self._lock = threading.RLock()  # Clients are thread-safe; the session that makes them is not.

    @cached_property
    def _session(self) -> Any:
        return self._make_session()

    def default_region(self) -> str | None:
        with self._lock:
            # botocore reads AWS_DEFAULT_REGION only; the AWS CLI and Terraform put AWS_REGION first.
            self._region = (
                self._region or os.environ.get("AWS_REGION") or self._session.get_config_variable("region")
            )
            return self._region or None

    def get(self, service: str, region: str) -> Any:
        # A global service is reached through the default region, which tells the SDK the partition.
        key = service, region or self.default_region()
        if key not in self._made:
            with self._lock:
                if key not in self._made:
                    self._made[key] = self._make(*key)
        return self._made[key]

    def _make(self, service: str, region: str | None) -> Any:
        from botocore.config import Config

        config = Config(
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=_READ_SECONDS,
            retries={"mode": "standard"},
            max_pool_connections=32,
            user_agent_extra=f"guardian/{__version__}",
        )
        client = self._session.create_client(service, region_name=region, config=config)
        client.meta.events.register("before-parse", refuse_unimplemented)
        return client
