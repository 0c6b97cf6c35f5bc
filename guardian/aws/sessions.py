"""Whose credentials a call is made with: the profile that was chosen, or a role in another account."""

import gzip
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec


class Choice(NamedTuple):
    """What `--profile` and `--region` said. None leaves it to the environment."""

    profile: str | None = None
    region: str | None = None


_choices = [Choice()]
_acting: ContextVar[Any] = ContextVar("acting")


def chosen() -> Choice:
    return _choices[-1]


@contextmanager
def choosing(choice: Choice) -> Iterator[None]:
    """Not through AWS_PROFILE: keys in the environment would outrank it, and a wrapped deploy inherit it."""
    _choices.append(Choice(choice.profile or chosen().profile, choice.region or chosen().region))
    try:
        yield
    finally:
        _choices.pop()


@cache
def loader() -> Any:
    """Shared by all sessions. It keeps the API models that it has parsed, most of a new client's cost."""
    import botocore.loaders

    made = botocore.loaders.create_loader(os.environ.get("AWS_DATA_PATH"))
    # Before the first client, botocore looks into 400 services' folders twice, only to learn their names.
    folders = (folder for path in made.search_paths if Path(path).is_dir() for folder in os.scandir(path))
    names = sorted({folder.name for folder in folders if folder.is_dir()})
    made.list_available_services = lambda type_name: names
    made.file_loader.load_file = _load_model
    return made


def _load_model(path: str) -> Any:
    """As botocore's own `load_file`, but with a faster parser. A scan loads about twenty models."""
    for suffix, unpack in ((".json", bytes), (".json.gz", gzip.decompress)):
        if (file := Path(path + suffix)).is_file():
            return msgspec.json.decode(unpack(file.read_bytes()))
    return None


def new_session(credentials: Any = None) -> Any:
    import botocore.session
    from botocore.credentials import CredentialProvider, CredentialResolver

    session = botocore.session.Session(profile=chosen().profile)
    session.register_component("data_loader", loader())
    if credentials is not None:
        provider = CredentialProvider()
        provider.load = lambda: credentials
        session.register_component("credential_provider", CredentialResolver([provider]))
    return session


def session_for_roles() -> Any:
    """Its clients sign each call as the role of `acting_as`. Outside that they fail, and never sign as us."""
    from botocore.credentials import Credentials

    credentials = Credentials("", "")
    credentials.get_frozen_credentials = lambda: _acting.get().get_frozen_credentials()
    return new_session(credentials)


@contextmanager
def acting_as(credentials: Any) -> Iterator[None]:
    token = _acting.set(credentials)
    try:
        yield
    finally:
        _acting.reset(token)
