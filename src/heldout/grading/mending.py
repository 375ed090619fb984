"""Narrowing down a fault that no known mistake explains: to a line, or to a kind of input."""

from collections.abc import Callable, Set
from functools import partial
from itertools import islice

import pytest

from heldout.grading.crashes import meaning_of
from heldout.grading.exercise_grader import ExerciseGrader
from heldout.grading.suite import Run
from heldout.grading.work import Side, Work
from heldout.model.assignment import SourceNotebook
from heldout.model.results import Hint, Outcome
from heldout.model.text import printable, shorten
from heldout.notebooks.arguments import parameters_of
from heldout.notebooks.code import Statement
from heldout.notebooks.dependencies import lines_in, read_by, runs_at_once
from heldout.notebooks.edits import Edit, small_edits
from heldout.notebooks.footprints import footprint
from heldout.sandbox.protocol import Define, Ran
from heldout.sandbox.runtime import Runtime, Session
from heldout.sandbox.supervisor import Fault
from heldout.values.traits import Call, telling_trait

# For one function. The time is that of the student's code, as the limits count it.
_MOST_EDITS, _MOST_SECONDS, _LONGEST = 250, 3, 3000


def narrowed_down(
    graders: ExerciseGrader,
    notebook: SourceNotebook,
    grade_id: str,
    work: Work,
    name: str,
    runs: list[Run],
    explained: Set[str],
) -> Hint | None:
    """`runs` are all of the exercise's. `explained` holds the names that have a hint."""
    runtime = work.runtime(notebook)
    above = lines_in(runtime.cells[: runtime.place_of(grade_id)])
    own = next((part for _, part in reversed(above) if name in part.binds), None)
    is_slow = any(run.check.outcome is Outcome.TIMED_OUT for run in runs)
    if own is None or runs_at_once(own) or own.is_import or len(own.text) > _LONGEST or is_slow:
        return None
    if read_by(own.text) & explained:
        return None
    passes = partial(graders.passes, notebook, grade_id)
    return (
        _line_at_fault(passes, runtime, grade_id, own, name, runs)
        or _input_at_fault(own, name, runs)
        or _lesson_data_at_fault(notebook, own, name)
        or _crash(own, name, runs)
    )


def _line_at_fault(
    passes: Callable[[list[pytest.Item], Side], bool],
    runtime: Runtime,
    grade_id: str,
    own: Statement,
    name: str,
    runs: list[Run],
) -> Hint | None:
    """An edit must mend every check that the name failed, and break none."""
    failed = [run for run in runs if run.blamed == name]
    to_pass = [run.item for run in runs if run.passed or run in failed]
    # The edits share a process until one seems to help. That one is then tried on its own.
    trial = Side(runtime, Session(grade_id, is_trial=True))
    try:
        for edit in islice(small_edits(own.text), _MOST_EDITS):
            if (seconds := trial.session.seconds) > _MOST_SECONDS:
                break
            if trial.session.faults:
                trial = Side(runtime, Session(grade_id, is_trial=True, seconds=seconds))
            if not isinstance(runtime.ask(trial.session, Define(edit.code)), Ran):
                continue
            if passes([run.item for run in failed], trial):
                alone = Side(runtime, Session(grade_id, edit.code, is_trial=True))
                if passes(to_pass, alone):
                    # If defining it anew is all it takes, the fault is somewhere else.
                    as_it_is = Side(runtime, Session(grade_id, own.text, is_trial=True))
                    return None if passes(to_pass, as_it_is) else _hint(name, own.text, edit)
    except (Fault, SyntaxError, RecursionError):
        pass
    return None


def _hint(name: str, definition: str, edit: Edit) -> Hint:
    line = _quoted(definition.split("\n")[edit.line - 1])
    text = f"One small change to the line {line} makes `{name}` pass these checks."
    return Hint("one_line", f"{text} Look at {edit.aspect}.")


def _quoted(line: str) -> str:
    return "`" + shorten(printable(line.strip()), 120).replace("`", "'") + "`"


def _lesson_data_at_fault(notebook: SourceNotebook, own: Statement, name: str) -> Hint | None:
    """It reads data of the lesson's that no answer in the solution does."""
    given = (
        footprint(c.source) for c in notebook.cells if c.cell_type == "code" and not c.is_solution
    )
    data = {variable for cell in given for variable in cell.variables} & read_by(own.text)
    if not (data := data.difference(*(read_by(answer.source) for answer in notebook.answers))):
        return None
    text = f"`{name}` reads the notebook's `{min(data)}`, but is checked on its arguments."
    return Hint("reads_notebook_variable", text)


def _crash(own: Statement, name: str, runs: list[Run]) -> Hint | None:
    crashes = (run.check for run in runs if run.blamed == name and run.check.traceback)
    if not (found := next(filter(None, (meaning_of(check, own.text) for check in crashes)), None)):
        return None
    return Hint("crash", f"`{name}` stops at the line {_quoted(found[0])}, where {found[1]}.")


def _input_at_fault(own: Statement, name: str, runs: list[Run]) -> Hint | None:
    right: list[Call] = []
    wrong: list[Call] = []
    for run in runs:
        for step in run.steps if run.passed else run.steps[-1:]:
            if step.subject == name and step.arguments:
                args, kwargs = step.arguments
                call = dict(zip(parameters_of(own), args, strict=False)) | kwargs
                (right if run.passed else wrong).append(call)
    if not (found := telling_trait(right, wrong)):
        return None
    text = f"`{name}` passes its other checks, and fails those where `{found[0]}` {found[1]}."
    return Hint("kind_of_input", text)
