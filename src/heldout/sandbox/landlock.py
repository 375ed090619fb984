"""Landlock, with which any process can give up the files and signals that it does not need."""

import os
import struct
from pathlib import Path

from heldout.sandbox import libc

# The first versions of its interface that cover truncating a file, and sending a signal.
ABI_WITH_TRUNCATION, ABI_WITH_SIGNALS = 3, 6

# From linux/landlock.h. The calls have these numbers on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_DEVICES = 1 << 6 | 1 << 11 | 1 << 15
_RIGHTS_BY_ABI = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16, 6: 16}
_SOCKETS_AND_SIGNALS = 3
_GIVE_VERSION = _PATH_BENEATH = 1
_NO_NEW_PRIVILEGES = 38
# Some builds of Python lack `os.O_PATH`.
_O_PATH = 0o10000000


def stated_abi() -> int:
    """0 if there is no Landlock. Some kernels state more than they have."""
    try:
        return min(libc.call("syscall", _CREATE_RULESET, None, 0, _GIVE_VERSION), ABI_WITH_SIGNALS)
    except OSError:
        return 0


def restrict(abi: int, readable: list[Path], scratch: Path) -> None:
    """Confines the calling process, with only what that version of Landlock has."""
    known = (1 << _RIGHTS_BY_ABI[abi]) - 1
    scopes = _SOCKETS_AND_SIGNALS if abi >= ABI_WITH_SIGNALS else 0
    # An older kernel accepts fields that it does not know, if they are zero.
    handled = struct.pack("QQQ", known, 0, scopes)
    ruleset = libc.call("syscall", _CREATE_RULESET, handled, len(handled), 0)

    def allow(path: Path, rights: int) -> None:
        descriptor = os.open(path, _O_PATH)
        rule = struct.pack("=Qi", rights & known, descriptor)
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        os.close(descriptor)

    for path in filter(Path.exists, readable):
        allow(path, _READ_FILE | _EXECUTE | (_READ_DIR if path.is_dir() else 0))
    # Forks need their own /proc/self. Landlock keeps others' memory, environment and files closed.
    allow(Path("/proc"), _READ_FILE)
    allow(Path(os.devnull), _READ_FILE | _WRITE_FILE | _TRUNCATE)
    allow(scratch, ~_DEVICES)
    libc.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
