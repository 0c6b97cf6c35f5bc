"""How a command finds the stack, whatever its name: by one SSM parameter in each watched region."""

import base64
import zlib
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from guardian.aws.boto import BotoAws
from guardian.model.errors import AwsError, GuardianError
from guardian.model.reading import Aws
from guardian.settings import Settings, from_json, to_json

PARAMETER = "/guardian/install"
SETTINGS_VARIABLE = "GUARDIAN_SETTINGS"
BUS = "guardian"
"""The bus in the home region that other regions forward to. Its one rule has the same name."""
DEAD_LETTER_QUEUE = "guardian-dead-letters"
INGEST = "ingest"
"""The key in `Install.functions` of the function whose settings commands read."""

_LONGEST_PLAIN = 2000

T = TypeVar("T")


class Pointer(Struct, frozen=True, kw_only=True):
    """The parameter in a forwarding region."""

    home_region: str
    dead_letter_queue_url: str
    rules: tuple[str, ...] = ()
    """The names of Guardian's rules on this region's default bus."""


class Install(Pointer, frozen=True, kw_only=True):
    """The parameter in the home region. The settings are not here, since it holds only 4 KB."""

    version: str
    table: str
    topic_arn: str
    queue_url: str
    wake_queue_url: str
    bus_name: str
    functions: dict[str, str]
    """The name of each Lambda function, by its job."""
    forwarding_regions: tuple[str, ...] = ()
    alarm_topic_arn: str | None = None
    alarms: tuple[str, ...] = ()
    """The names of the stack's CloudWatch alarms."""


def find_install(aws: BotoAws, settings: Settings) -> Install | None:
    """Look in the settings' home region, or else the profile's."""
    return install_from(aws, settings.home_region or aws.region)


def pack_settings(settings: Settings) -> str:
    """JSON, which is compressed if it is long: Lambda holds 4 KB of environment."""
    # Only the check and the gate read the exceptions.
    text = to_json(replace(settings, allow=()))
    if len(text.encode()) <= _LONGEST_PLAIN:
        return text
    return base64.b64encode(zlib.compress(text.encode(), 9)).decode()


def unpack_settings(text: str) -> Settings:
    return from_json(text if text.startswith("{") else zlib.decompress(base64.b64decode(text)).decode())


def deployed_settings(aws: Aws, install: Install) -> Settings:
    """The settings that the stack runs with, which may differ from the local file."""
    name = install.functions[INGEST]
    function = aws.call("lambda", install.home_region, "GetFunctionConfiguration", FunctionName=name)
    environment = function.get("Environment", {})
    if error := environment.get("Error"):
        raise AwsError("lambda:GetFunctionConfiguration", error["ErrorCode"], error.get("Message", ""))
    if SETTINGS_VARIABLE not in environment.get("Variables", {}):
        raise GuardianError(f"Function {name} has no {SETTINGS_VARIABLE} variable. Deploy the stack again.")
    try:
        return unpack_settings(environment["Variables"][SETTINGS_VARIABLE])
    except (ValueError, zlib.error) as mistake:
        raise GuardianError(
            f"The settings of function {name} cannot be read: {mistake}. "
            f"The stack is Guardian {install.version}: use that version of the command."
        ) from None


def wake(aws: Aws, install: Install, message: str = "{}") -> None:
    """Start the work function now, and not at its next minute."""
    aws.call("sqs", install.home_region, "SendMessage", QueueUrl=install.wake_queue_url, MessageBody=message)


def find_pointer(aws: Aws, region: str) -> Pointer | None:
    """What the stack left in a region, home or forwarding."""
    text = _read(aws, region)
    return _decode(text, Pointer, region) if text else None


def install_from(aws: Aws, region: str) -> Install | None:
    """The install that watches `region`."""
    text = _read(aws, region)
    if text and (home := _decode(text, Pointer, region).home_region) != region:
        text, region = _read(aws, home), home
    return _decode(text, Install, region) if text else None


def _read(aws: Aws, region: str) -> str | None:
    try:
        return str(aws.call("ssm", region, "GetParameter", Name=PARAMETER)["Parameter"]["Value"])
    except AwsError as error:
        if error.code == "ParameterNotFound":
            return None
        raise


def _decode(text: str, kind: type[T], region: str) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise GuardianError(
            f"The SSM parameter {PARAMETER} in {region} is not as Guardian's stack writes it: {error}. "
            "Deploy the stack again."
        ) from None
