"""Finding the line at fault in a student's function, by trying small edits under the graders."""

from itertools import islice

from heldout.grading.exercise_grader import ExerciseGrader
from heldout.grading.suite import Run
from heldout.grading.work import Side, Work
from heldout.model.assignment import SourceNotebook
from heldout.model.results import Hint, Outcome
from heldout.model.text import printable, shorten
from heldout.notebooks.dependencies import lines_in, runs_at_once
from heldout.notebooks.edits import Edit, small_edits
from heldout.sandbox.protocol import Define, Ran
from heldout.sandbox.runtime import Session
from heldout.sandbox.supervisor import Fault

# For one function. The time is that of the student's code, as the limits count it.
_MOST_EDITS, _MOST_SECONDS, _LONGEST = 250, 3, 3000


def line_at_fault(
    graders: ExerciseGrader,
    notebook: SourceNotebook,
    grade_id: str,
    work: Work,
    name: str,
    runs: list[Run],
) -> Hint | None:
    """`runs` are all of the exercise's. An edit must mend every check that `name` failed."""
    runtime = work.runtime(notebook)
    above = lines_in(runtime.cells[: runtime.place_of(grade_id)])
    own = next((part for _, part in reversed(above) if name in part.binds), None)
    failed = [run for run in runs if run.blamed == name]
    is_slow = any(run.check.outcome is Outcome.TIMED_OUT for run in failed)
    if own is None or runs_at_once(own) or own.is_import or len(own.text) > _LONGEST or is_slow:
        return None
    to_pass = [run.item for run in runs if run.passed or run in failed]
    # The edits share a process until one seems to help. That one is then tried on its own.
    trial = Side(runtime, Session(grade_id, is_trial=True))
    try:
        for edit in islice(small_edits(own.text), _MOST_EDITS):
            if trial.session.faults or trial.session.seconds > _MOST_SECONDS:
                break
            if not isinstance(runtime.ask(trial.session, Define(edit.code)), Ran):
                continue
            if graders.passes(notebook, grade_id, [run.item for run in failed], trial):
                alone = Side(runtime, Session(grade_id, edit.code, is_trial=True))
                if graders.passes(notebook, grade_id, to_pass, alone):
                    return _hint(name, own.text, edit)
    except (Fault, SyntaxError, RecursionError):
        pass
    return None


def _hint(name: str, definition: str, edit: Edit) -> Hint:
    line = shorten(printable(definition.split("\n")[edit.line - 1].strip()), 120).replace("`", "'")
    text = f"One small change to the line `{line}` makes `{name}` pass. Look at {edit.aspect}."
    return Hint("one_line", text)
