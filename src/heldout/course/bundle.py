"""Packing one assignment as a Gradescope autograder, with heldout and a list of the libraries."""

import importlib.metadata
import importlib.util
import re
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

import heldout
from heldout.course.autograder import BUNDLE_FILE, Bundle
from heldout.course.settings import CONFIG_FILE, Course
from heldout.grading.environment import modules_in
from heldout.model.assignment import Assignment, Files, Sandbox
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.trees import read_tree, zipped

# The autograder itself and the solution's workers, beside the student's.
_OWN_MEMORY_MB = 368
_LEAST_MEMORY_MB = 200


def fitted(assignment: Assignment, memory_mb: int) -> Assignment:
    """With a limit that stops a student's code before the container runs out of memory."""
    if (room := memory_mb - _OWN_MEMORY_MB) < _LEAST_MEMORY_MB:
        least = _OWN_MEMORY_MB + _LEAST_MEMORY_MB
        raise UsageError(f"An autograder needs {least} MB or more. Gradescope's default is 768.")
    limits = replace(assignment.limits, memory_mb=min(assignment.limits.memory_mb, room))
    return replace(assignment, limits=limits, cache="")


def check_output(course: Course, output: Path) -> None:
    for folder in (course.source, course.release):
        if output.resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"The zip holds the solutions, and {folder} goes to students.")


def pack(course: Course, assignment: Assignment, minutes: int) -> bytes:
    package = read_tree(Path(heldout.__file__).parent)
    portable = replace(assignment, sandbox=Sandbox(readable=assignment.sandbox.readable))
    files = {
        # git on Windows may have changed their line ends.
        name: package[f"course/scripts/{name}"].replace(b"\r\n", b"\n")
        for name in ("setup.sh", "run_autograder")
    }
    files[BUNDLE_FILE] = msgspec.msgpack.encode(Bundle(portable, minutes))
    files[CONFIG_FILE] = _config(course).encode()
    files |= _software(assignment) | _readable(assignment)
    files |= {f"heldout/{name}": data for name, data in package.items()}
    return zipped(files)


def _config(course: Course) -> str:
    """It makes Gradescope's `source` a course whose only submission is the folder beside it."""
    settings = {
        "CourseDirectory.submitted_directory": "../submission",
        "CourseDirectory.directory_structure": "{nbgrader_step}",
        "CourseDirectory.ignore": course.ignore,
        "CourseDirectory.include": course.include,
        "CourseDirectory.max_file_size": course.max_file_bytes // 1000,
        "Heldout.scratch_mb": course.limits.scratch_mb,
        "Heldout.checks_per_day": course.checks_per_day,
    }
    return "".join(f"c.{key} = {value!r}\n" for key, value in settings.items())


def _software(assignment: Assignment) -> Files:
    """The versions are those installed here, so that the marks are those of `heldout grade`."""
    versions = {
        found.name: found.version.partition("+")[0]
        for found in reversed(list(importlib.metadata.distributions()))
        if _is_published(found)
    }
    own = importlib.metadata.requires("heldout") or []
    needed = [line for line in own if not re.search(r"\bextra *==", line)]
    providers = importlib.metadata.packages_distributions()
    for module in _imported(assignment):
        names = [name for name in providers.get(module, ()) if name in versions]
        if not names and importlib.util.find_spec(module):
            raise HeldoutError(
                f"{assignment.name} imports {module}, which was not installed from PyPI or conda, "
                "so Gradescope cannot fetch it. Put its files in the assignment's folder."
            )
        needed += names
    lists = {
        "python-version": [f"{sys.version_info.major}.{sys.version_info.minor}"],
        "pins.txt": [f"{name}=={version}" for name, version in versions.items()],
        "needed.txt": needed,
        "others.txt": list(versions.keys() - needed),
    }
    return {name: "".join(f"{x}\n" for x in sorted(lists[name])).encode() for name in lists}


def _is_published(found: importlib.metadata.Distribution) -> bool:
    """On PyPI, the name of one from a folder or a repository could be a stranger's."""
    by_conda = (found.read_text("INSTALLER") or "").strip() == "conda"
    is_from_index = by_conda or found.read_text("direct_url.json") is None
    return is_from_index and found.name not in (None, "heldout")


def _imported(assignment: Assignment) -> list[str]:
    files = assignment.files | assignment.solved_modules | assignment.graders
    own = {part.removesuffix(".py") for path in files for part in path.split("/")}
    return sorted(modules_in(assignment.code, files) - own)


def _readable(assignment: Assignment) -> Files:
    """`setup.sh` puts these back at their absolute paths, by which the notebooks name them."""
    files: Files = {}
    for path in map(Path, assignment.sandbox.readable):
        if path.drive or any(Path(own).is_relative_to(path) for own in assignment.sandbox.private):
            raise HeldoutError(
                f"{CONFIG_FILE}: c.Heldout.readable names {path}, which cannot go to Gradescope: "
                "it holds the course, or is on a Windows drive. Put what the notebooks need of it "
                "in the assignment's folder."
            )
        found = read_tree(path) if path.is_dir() else {"": path.read_bytes()}
        files |= {f"readable{path / name}": data for name, data in found.items()}
    return files
