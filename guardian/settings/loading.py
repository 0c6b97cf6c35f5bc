"""Reads guardian.toml, and names what is wrong in it."""

import os
from pathlib import Path

import msgspec

from guardian.model.errors import GuardianError
from guardian.settings.root import Settings

PATH_VARIABLE = "GUARDIAN_CONFIG"
FILE_NAME = "guardian.toml"
_MOST_READ = 1_100_000
"""Enough to show, in any encoding, that a file is over the limit."""


def load(path: Path | None = None) -> Settings:
    """Read `path`, else $GUARDIAN_CONFIG, else the nearest guardian.toml if there is one."""
    if path is None and os.environ.get(PATH_VARIABLE):
        path = Path(os.environ[PATH_VARIABLE])
    if (path := path or _nearest_file()) is None:
        return Settings()
    import webencodings  # The functions get JSON, and do not have it.

    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_READ)
        return parse(webencodings.decode(raw, "utf-8", errors="strict")[0], str(path))
    except OSError as error:
        raise GuardianError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise GuardianError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _nearest_file() -> Path | None:
    """Here or above, as far as the repository's root. Outside one, a file above may be anybody's."""
    folders = [Path(), *Path.cwd().parents]
    root = next((depth for depth, folder in enumerate(folders) if os.path.lexists(folder / ".git")), 0)
    return next(filter(os.path.lexists, (folder / FILE_NAME for folder in folders[: root + 1])), None)


def parse(text: str, name: str = "guardian.toml") -> Settings:
    import tomllib  # The functions get JSON, and need not pay for this import.

    from guardian.settings import limits

    limits.check_text(text, name)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise GuardianError(f"{name} is not valid TOML: {error}.") from None
    except RecursionError:
        raise limits.exceeded(name, limits.NESTING) from None
    except ValueError:
        raise limits.exceeded(name, limits.LENGTH) from None
    limits.check_values(table, name)
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        from guardian.settings.mistakes import mistakes

        # A check that spans keys has its own sentence, to which msgspec adds a path in its own notation.
        sentences = mistakes(table) or [str(error).partition(" - at `$")[0]]
        raise GuardianError(f"{name}: {' '.join(sentences)}") from None


def to_json(settings: Settings) -> str:
    """The form in which deployed functions get their settings."""
    return msgspec.json.encode(settings).decode()


def from_json(text: str) -> Settings:
    return msgspec.json.decode(text, type=Settings)
