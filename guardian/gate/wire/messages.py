"""HTTP messages, as the rest of the gate reads them."""

import zlib
from collections.abc import Iterable

from msgspec import Struct

MAX_BODY = 128 * 2**20
"""The most that is held to be judged. Lambda's largest upload is about 70 MB as sent."""


class Malformed(Exception):
    """A message cannot be read. The text says why, and quotes nothing from it."""


class Request(Struct, frozen=True, kw_only=True):
    method: str
    path: str
    query: str
    headers: dict[str, str]


class Reply(Struct, frozen=True, kw_only=True):
    status: int
    headers: dict[str, str]
    body: bytes


def by_name(headers: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """Key headers in lower case. Repeats are joined, as HTTP has it."""
    joined: dict[str, str] = {}
    for raw_name, raw_value in headers:
        name, value = raw_name.decode().lower(), raw_value.decode("latin-1")
        joined[name] = f"{joined[name]},{value}" if name in joined else value
    return joined


def unpacked(headers: dict[str, str], body: bytes) -> bytes:
    if headers.get("content-encoding", "").lower() != "gzip":
        return body
    unpacker = zlib.decompressobj(wbits=31)
    try:
        plain = unpacker.decompress(body, MAX_BODY)
    except zlib.error:
        raise Malformed("the body is not valid gzip") from None
    if not unpacker.eof or unpacker.unused_data:
        raise Malformed(f"the body is not one whole gzip stream of at most {MAX_BODY >> 20} MiB")
    return plain
