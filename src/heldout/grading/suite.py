"""An assignment's graders, collected once by pytest and then run again and again."""

import functools
import os
import re
import sys
import tempfile
import threading
import traceback
import warnings
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pytest

from heldout.grading import fixtures
from heldout.grading.markers import check_markers, exercise_of, forbidden_in, weight_of
from heldout.grading.oversights import refuse_oversights
from heldout.grading.remote import Conversation, Step
from heldout.grading.verdicts import NotebookError, Verdict, verdict_on
from heldout.grading.work import Side
from heldout.model.assignment import Assignment
from heldout.model.errors import HeldoutError
from heldout.model.results import Check, Outcome
from heldout.model.text import shorten
from heldout.model.trees import write_files
from heldout.values.describe import describe

_UNUSED_PLUGINS = """
    cacheprovider faulthandler junitxml logging stepwise terminal threadexception
    unraisableexception warnings doctest
"""


@dataclass(eq=False)
class Run:
    """One grader, run on one student."""

    item: pytest.Item
    check: Check
    steps: list[Step]
    # What ended it, in full. For the instructor only.
    detail: str = ""
    # What it went on to do after a wrong result.
    further_steps: list[Step] = field(default_factory=list)
    # The name that gave another result when it was run again.
    erratic: str = ""
    is_choice: bool = False

    @property
    def passed(self) -> bool:
        return self.check.outcome is Outcome.PASSED

    @property
    def blamed(self) -> str:
        """The name that it failed on, if that has an answer. A score has no one fault."""
        if self.check.credit is not None:
            return ""
        has_failed = self.check.outcome in (Outcome.FAILED, Outcome.ERROR, Outcome.TIMED_OUT)
        return self.steps[-1].root if has_failed and self.steps else ""


class Suite:
    """It works on a private copy of the graders, so no setting or plugin around them has a say."""

    def __init__(self, assignment: Assignment, parent: Path) -> None:
        # The folder's unique name is part of each module's name, so two suites never mix.
        self._root = Path(tempfile.mkdtemp(prefix="suite", dir=parent))
        self._graders = self._root / "graders"
        write_files(self._graders, assignment.graders)
        write_files(self._root / "source" / assignment.name, assignment.files)
        self._driver = _Driver()
        self._thread = threading.Thread(target=self._main, args=[assignment.name], daemon=True)
        with mock.patch.dict(os.environ, PYTEST_ADDOPTS="", PYTEST_PLUGINS=""):
            self._thread.start()
            self._driver.collected.wait()
        self.items: defaultdict[tuple[str, str], list[pytest.Item]] = defaultdict(list)
        try:
            if problem := self._driver.problem:
                problem = problem.replace(f"{self._root}{os.sep}", "")
                raise HeldoutError(f"The graders of {assignment.name} cannot be loaded.\n{problem}")
            for item in self._driver.items:
                notebook, grade_id = exercise_of(item, assignment)
                check_markers(item)
                self.items[notebook.name, grade_id].append(item)
            refuse_oversights(self._graders, self._driver.items)
        except HeldoutError:
            self.close()
            raise

    def _main(self, name: str) -> None:
        (self._root / "pytest.ini").touch()
        arguments = [
            *("-c", str(self._root / "pytest.ini"), f"--rootdir={self._root.parent}"),
            *(f"--confcutdir={self._root}", "--disable-plugin-autoload", "--capture=no"),
            # A plain assert carries its author's message and nothing of its code.
            *("--assert=plain", "--import-mode=importlib"),
            *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS.split()),
        ]
        try:
            pytest.main([*arguments, str(self._graders / name)], plugins=[fixtures, self._driver])
        finally:
            if not self._driver.collected.is_set():
                self._driver.problem = self._driver.problem or "pytest's reason is above."
                self._driver.collected.set()

    def close(self) -> None:
        self._driver.finished.set()
        self._thread.join()
        for name in [name for name in sys.modules if name.startswith(self._root.name)]:
            del sys.modules[name]

    def run(
        self, items: list[pytest.Item], student: Side, reference: Side, *, goes_on: bool = False
    ) -> list[Run]:
        """With `goes_on`, a failed `compare` does not end a test. That is for hints, not marks."""
        # Naming the session as the last one's successor keeps session fixtures alive.
        successors = [*items[1:], items[0].session]
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", pytest.PytestReturnNotNoneWarning)
            return [
                self._run(item, successor, student, reference, goes_on)
                for item, successor in zip(items, successors, strict=True)
            ]

    def _run(
        self, item: pytest.Item, successor: object, student: Side, reference: Side, goes_on: bool
    ) -> Run:
        talk = Conversation(student, self._graders, forbidden_in(item))
        talk.goes_on = goes_on
        item.stash[fixtures.CONVERSATIONS] = talk, Conversation(reference, self._graders)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=successor)
        del item.stash[fixtures.CONVERSATIONS]
        error, self._driver.error = self._driver.error, None
        title, weight = _title_of(item), weight_of(item)
        if isinstance(error, HeldoutError):
            raise error
        if error is None and talk.failure is None:
            return Run(
                item, Check(title, Outcome.PASSED, weight), talk.steps, is_choice=talk.is_choice
            )
        error, taken, last_result = talk.failure or (error, len(talk.steps), talk.last_result)
        assert error is not None
        steps, verdict = talk.steps[:taken], verdict_on(error, last_result)
        call = result = ""
        if steps and verdict.outcome is not Outcome.NOT_ATTEMPTED:
            call = shorten(steps[-1].shown or steps[-1].call, 800)
            result = "" if last_result is ... else describe(last_result, 400)
        check = Check(
            f"{title.rstrip('.')}, with the right result." if talk.needs_right_result else title,
            verdict.outcome,
            weight,
            message=shorten(verdict.message, 2000),
            call=call,
            result=result,
            traceback=shorten(verdict.traceback, 6000),
            credit=verdict.credit,
        )
        detail = self._detail(error, verdict)
        return Run(item, check, steps, detail, talk.steps[taken:], is_choice=talk.is_choice)

    def _detail(self, error: BaseException, verdict: Verdict) -> str:
        if isinstance(error, Verdict | NotebookError):
            return str(verdict)
        place = ""
        for frame, line in traceback.walk_tb(error.__traceback__):
            path = Path(frame.f_code.co_filename)
            if path.is_relative_to(self._graders):
                place = f" at {path.relative_to(self._root)}, line {line}"
        detail = f"{type(error).__name__}{place}: {error}".removesuffix(": ")
        return detail if verdict.message in detail else f"{detail}\n{verdict.message}"


class _Driver:
    """A pytest plugin that holds the session open once it has collected."""

    def __init__(self) -> None:
        self.collected, self.finished = threading.Event(), threading.Event()
        self.items: list[pytest.Item] = []
        self.problem = ""
        self.error: BaseException | None = None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            # pytest marks the error itself with an E, and the rest is its own import machinery.
            errors = re.findall(r"^E {3}(.*)", report.longreprtext, re.M) or [report.longreprtext]
            self.problem = "\n".join([f"{report.nodeid.partition('/')[2]}:", *errors])

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.items = session.items
        self.collected.set()
        self.finished.wait()
        return True

    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> pytest.TestReport:
        """pytest's own report reads and formats the source, which takes longer than the test."""
        if call.excinfo and self.error is None:
            self.error = call.excinfo.value
        assert call.when != "collect"
        return pytest.TestReport(
            item.nodeid, item.location, {}, "failed" if call.excinfo else "passed", None, call.when
        )


@functools.lru_cache(maxsize=4096)
def _title_of(item: pytest.Item) -> str:
    summary = (getattr(getattr(item, "function", None), "__doc__", None) or "").strip()
    name = getattr(item, "originalname", item.name)
    title = " ".join(summary.split("\n\n")[0].split())
    title = title or name.removeprefix("test_").replace("_", " ").capitalize()
    if label := item.get_closest_marker("case"):
        return f"{title} ({', '.join(map(str, label.args))})"
    if name == item.name:
        return title
    # A parameter's own id could give a hidden input away.
    prefix = item.nodeid.partition("[")[0] + "["
    cases = [other for other in item.session.items if other.nodeid.startswith(prefix)]
    return f"{title} (case {cases.index(item) + 1})"
