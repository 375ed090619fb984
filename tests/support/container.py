"""Runs a command as Docker would on a kernel without Landlock. It needs root.

    python container.py FOLDER COMMAND...

The command sees the system, Python, the checkout and FOLDER, and can write only in the last.
"""

import errno
import os
import sys
from pathlib import Path

from pyseccomp import ALLOW, ERRNO, SyscallFilter

from heldout.model.assignment import Sandbox
from heldout.sandbox import libc, users
from heldout.sandbox.readable import links_on_the_way, readable_paths

CHECKOUT = Path(__file__).resolve().parents[2]
# Without the rights to mount and to trace, above all.
DOCKERS_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}
LANDLOCK_CALLS = (444, 445, 446)


def lose_landlock():
    rules = SyscallFilter(ALLOW)
    for number in LANDLOCK_CALLS:
        rules.add_rule(ERRNO(errno.ENOSYS), number)
    rules.load()


def keep_dockers_capabilities():
    """For the programs that this process goes on to start."""
    last = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    drop_from_bounding_set = 24
    for capability in set(range(last + 1)) - DOCKERS_CAPABILITIES:
        libc.call("prctl", drop_from_bounding_set, capability, 0, 0, 0)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.chmod(0o755)
    os.chdir(folder)
    shown = [*readable_paths(Sandbox()), CHECKOUT, Path("/sbin")]
    users.enter_view(shown, links_on_the_way(), folder)
    lose_landlock()
    keep_dockers_capabilities()
    os.execve(sys.argv[2], sys.argv[2:], {"PATH": os.defpath, "TMPDIR": str(folder)})
