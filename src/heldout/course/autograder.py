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
from heldout.course.uploads import read_upload
from heldout.grading.grader import Grader
from heldout.model.assignment import Assignment, Json
from heldout.model.errors import HeldoutError, NotGraded
from heldout.model.results import Outcome
from heldout.model.trees import digest, replace_file
from heldout.reports.gradescope import UploadMetadata, graded_results, refused_results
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
        try:
            submission = read_submission(self._course, self.assignment.name, _STUDENT)
            answers = read_upload(self.assignment, submission.files, {}).answers
        except NotGraded as refusal:
            return self.refuse(str(refusal))
        with self.grader() as grader:
            result = grader.grade(submission)
        for notebook in result.notebooks:
            faults = [e for e in notebook.exercises if e.outcome is Outcome.GRADER_ERROR]
            causes = (f"{e.grade_id}: {one.message}" for e in faults for one in e.failed_checks)
            if faults or (notebook.not_graded and notebook.can_retry):
                raise HeldoutError(f"There is no mark. {notebook.not_graded or ' '.join(causes)}")
        if any(notebook.not_graded for notebook in result.notebooks):
            # The reason may hold text from the run.
            return self.refuse("It ran for too long in all, or kept stopping Python.")
        keys, per_day = {one.question: one.key for one in answers}, self._course.checks_per_day
        self._write(graded_results(result, self._upload, keys, self._version, per_day))

    def refuse(self, reason: str) -> None:
        self._write(refused_results(reason, self._upload))

    @cached_property
    def _upload(self) -> UploadMetadata:
        path = self._top / "submission_metadata.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=UploadMetadata)
        except FileNotFoundError:
            # Someone is trying the autograder by hand.
            return UploadMetadata()
        except msgspec.DecodeError as error:
            raise HeldoutError(f"{path} cannot be read: {error}.") from error

    def _write(self, results: Json) -> None:
        replace_file(self._top / "results" / "results.json", msgspec.json.encode(results))
