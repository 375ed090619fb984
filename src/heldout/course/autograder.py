"""Grading in Gradescope's container, where `top` holds source/, submission/ and results/."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from heldout.course.attempts import read_submission
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.model.assignment import Assignment, Json
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Outcome
from heldout.model.trees import digest, replace_file
from heldout.reports.gradescope import Upload, graded_results, refused_results
from heldout.sandbox.confine import confinement_problem
from heldout.sandbox.users import shared_folders

BUNDLE_FILE = "assignment.msgpack"
_STUDENT = "submission"


class Bundle(Struct):
    assignment: Assignment
    # After which Gradescope stops the autograder.
    minutes: int


class Autograder:
    def __init__(self, top: Path) -> None:
        self._top, self._course = top, load_course(top / "source")
        data = (top / "source" / BUNDLE_FILE).read_bytes()
        self._version, bundle = digest(data), msgspec.msgpack.decode(data, type=Bundle)
        sandbox = replace(bundle.assignment.sandbox, private=(str(top),))
        cache = str(top / "source" / "cache" / "solution")
        self.assignment = replace(bundle.assignment, sandbox=sandbox, cache=cache)
        self.minutes = bundle.minutes

    @contextmanager
    def grader(self) -> Iterator[Grader]:
        with ExitStack() as stack:
            if confinement_problem(self.assignment.sandbox) and os.geteuid() == 0:
                # Only files' modes can confine here, and the container is the autograder's own.
                self._top.chmod(0o700)
                for folder in shared_folders():
                    mode = folder.stat().st_mode
                    if os.access(folder, os.W_OK):
                        folder.chmod(mode & ~stat.S_IWOTH)
                        stack.callback(folder.chmod, mode)
            yield stack.enter_context(Grader(self.assignment))

    def grade(self) -> None:
        """At a fault that is not the student's it writes nothing, so Gradescope shows an error."""
        (self._top / "results" / "results.json").unlink(missing_ok=True)
        upload = self._upload
        try:
            submission = read_submission(self._course, self.assignment.name, _STUDENT)
        except NotGraded as refusal:
            return self.refuse(str(refusal))
        with self.grader() as grader:
            result = grader.grade(submission)
        for notebook in result.notebooks:
            faults = [e for e in notebook.exercises if e.outcome is Outcome.GRADER_ERROR]
            causes = (f"{e.grade_id}: {one.message}" for e in faults for one in e.failed_checks)
            if faults or (notebook.not_graded and notebook.can_retry):
                raise HeldoutError(f"There is no mark. {notebook.not_graded or ' '.join(causes)}")
        if reasons := [one.not_graded for one in result.notebooks if one.not_graded]:
            return self.refuse(" ".join(dict.fromkeys(reasons)))
        others = {n: data for n, data in submission.files.items() if not n.endswith(".ipynb")}
        basis = digest(self._version, others)
        self._write(graded_results(result, upload, basis, self._course.checks_per_day))

    def refuse(self, reason: str) -> None:
        self._write(refused_results(reason, self._upload))

    @cached_property
    def _upload(self) -> Upload:
        path = self._top / "submission_metadata.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=Upload)
        except FileNotFoundError:
            # Someone is trying the autograder by hand.
            return Upload()
        except msgspec.DecodeError as error:
            raise HeldoutError(f"{path} cannot be read: {error}.") from error

    def _write(self, results: Json) -> None:
        replace_file(self._top / "results" / "results.json", msgspec.json.encode(results))
