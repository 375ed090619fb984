"""Running a heldout command in the place of one of nbgrader's converters."""

import subprocess
import sys
from typing import Any, NoReturn

from nbgrader.converters import NbGraderException

from heldout.course.settings import Course


def run_heldout(converter: Any, course: Course, arguments: list[str]) -> bool:
    """In a process of its own, because this one may be a Jupyter server."""
    command = [sys.executable, "-P", "-m", "heldout", *arguments]
    with subprocess.Popen(
        command, cwd=course.root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in filter(str.strip, process.stdout or ()):
            converter.log.info("%s", line.rstrip())
    return process.returncode == 0


def refuse(converter: Any, message: str) -> NoReturn:
    converter.log.error("%s", message)
    raise NbGraderException(message)
