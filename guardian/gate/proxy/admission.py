"""Whose connections the gate takes, and how many at once."""

import os
import resource
import subprocess
import sys
from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path

from guardian.gate.proxy.addresses import LOOPBACK

_WANTED_FILES = 8192
_OWN_FILES = 64
_FILES_EACH = 3
"""The client's socket, the upstream's, and one for a read or an upload."""
_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def make_room() -> int:
    """Raise the limit on open files, which is 256 on macOS. Returns how many connections then fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _WANTED_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_FILES)
    if soft != resource.RLIM_INFINITY and soft < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
    return max(8, (most - _OWN_FILES) // _FILES_EACH)


def is_own_user(client: tuple[str, int], port: int) -> bool:
    """Does this user own the far end of a connection to our `port`? The gate cannot verify a signature."""
    if not _TABLES[0].exists():
        return _is_listed_by_lsof(client, port)
    ends = _in_hex(*client), _in_hex(LOOPBACK, port)
    for _ in range(3):  # The kernel may skip a row while other sockets come and go.
        for table in filter(Path.exists, _TABLES):
            for row in table.read_text().splitlines():
                if ends[0] not in row:
                    continue
                _, local, remote, *_, user, _, inode = row.split()[:10]
                # A socket that its process has closed has no inode, and is shown as root's.
                if local.endswith(ends[0]) and remote.endswith(ends[1]) and inode != "0":
                    return int(user) == os.geteuid()
    return False


def _in_hex(host: str, port: int) -> str:
    """As /proc/net/tcp has it. In tcp6, where Java's sockets are, an address ends the same way."""
    return f"{int.from_bytes(IPv4Address(host).packed, sys.byteorder):08X}:{port:04X}"


def _is_listed_by_lsof(client: tuple[str, int], port: int) -> bool:
    command = ["lsof", "-nPa", "-Fn", f"-u{os.geteuid()}", f"-iTCP:{client[1]}"]
    with suppress(OSError):
        listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return f"n{client[0]}:{client[1]}->{LOOPBACK}:{port}" in listed.splitlines()
    return False
