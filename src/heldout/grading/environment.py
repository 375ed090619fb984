"""The software that marks depend on."""

import functools
import hashlib
import os
import platform
import sys
from pathlib import Path

import heldout


@functools.cache
def library_versions() -> dict[str, str]:
    """Python, every installed distribution, and heldout's own code."""
    versions: dict[str, str] = {}
    # The folder names hold all that is needed, and reading each one's metadata is slow.
    for folder in (path for path in sys.path if Path(path).name.endswith("-packages")):
        for entry in os.listdir(folder) if Path(folder).is_dir() else ():  # noqa: PTH208
            if entry.endswith((".dist-info", ".egg-info")):
                name, _, version = entry.rpartition(".")[0].partition("-")
                versions.setdefault(name.lower().replace(".", "_"), version)
    code = hashlib.sha256()
    for path in sorted(Path(heldout.__file__).parent.rglob("*.py")):
        code.update(path.read_bytes())
    return versions | {"python": platform.python_version(), "heldout": code.hexdigest()[:12]}
