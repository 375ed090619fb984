"""`heldout check`: on the course's server where a link is known, or else the visible checks."""

from pathlib import Path
from textwrap import indent

from heldout.client import known_account
from heldout.commands.submit import send
from heldout.commands.terminal import say
from heldout.model.assignment import Json
from heldout.model.cells import Cell
from heldout.model.errors import HeldoutError, UsageError
from heldout.model.results import Exercise, Outcome
from heldout.model.text import FRAME, count, shorten
from heldout.notebooks.arguments import argument_hints
from heldout.notebooks.code import opening
from heldout.notebooks.local import read_local
from heldout.notebooks.reading import grade_id_of
from heldout.notebooks.ruled_out import ruled_out_calls
from heldout.notebooks.submission import prepare

_SHOWN_ERRORS = 10


def run(
    notebook: Path, link: str | None = None, exercise: str | None = None, local: bool = False
) -> int:
    if not notebook.is_file():
        raise UsageError(f"There is no file {notebook}. Give the path of your .ipynb file.")
    if not local and (link or exercise or known_account(notebook)):
        return send("check", notebook, link, exercise)
    if link or exercise:
        raise UsageError("--local runs all visible checks here, so it takes no link or exercise.")
    # It takes about as long to import as a server takes to answer.
    from heldout.grading.grader import Grader

    assignment, submission, handout = read_local(notebook)
    say(f"Running {notebook} afresh, as it was last saved.")
    with Grader(assignment) as grader:
        (result,) = grader.grade(submission).notebooks
    if result.notebook is None:
        raise HeldoutError(result.not_graded)

    _say_list("About your notebook:", list(result.repairs))
    _say_list("Cells that stopped with an error:", _errors(result.notebook, result.exercises))
    (source,) = assignment.notebooks
    cells = prepare(assignment, source, submission).cells
    answers = source.answers
    notes = [hint.text for _, hint in argument_hints(answers, cells)]
    _say_list("Hidden checks will use other values:", notes)
    _say_list("Hidden checks will refuse these calls:", _ruled_out(handout.forbidden, cells))
    say()
    width = max((len(exercise.grade_id) for exercise in result.exercises), default=0)
    # The run's own cell numbers are not the ones that the student sees in Jupyter.
    names = {f"Cell In[{c.get('execution_count')}]": _name(c) for c in result.notebook["cells"]}
    for one in result.exercises:
        _say_exercise(one, width, names)
    tests = [exercise for exercise in result.exercises if not exercise.manual]
    passed = sum(exercise.outcome is Outcome.PASSED for exercise in tests)
    say(f"\n{passed} of {count(len(tests), 'visible check')} passed.")
    say("This is not your mark: hidden checks come later, when your work is graded.")
    return 0 if passed == len(tests) else 1


def _ruled_out(forbidden: dict[str, list[str]], cells: list[Cell]) -> list[str]:
    return [
        f"`{name}` calls `{call}`, which its exercise is to be solved without."
        for name, names in forbidden.items()
        for call in ruled_out_calls(name, names, cells)
    ]


def _say_exercise(exercise: Exercise, width: int, names: dict[str, str]) -> None:
    state = exercise.outcome or "for a person"
    title = "" if exercise.title == exercise.grade_id else exercise.title
    say(f"  {state:<13}  {exercise.grade_id:<{width}}  {title}".rstrip())
    if not exercise.answer and exercise.outcome is Outcome.NOT_ATTEMPTED:
        return
    for check in exercise.checks:
        frames = [] if check.outcome is Outcome.FAILED else FRAME.findall(check.traceback)
        places = [f"{names.get(cell, cell)}, {line}: {code}" for cell, line, code in frames]
        if details := "\n".join([check.message, *places]).strip():
            say(indent(details, " " * 6))


def _errors(executed: Json, exercises: tuple[Exercise, ...]) -> list[str]:
    """A test's error is shown with its exercise, and a stub's is no news."""
    tests = {exercise.grade_id for exercise in exercises if not exercise.manual}
    errors = [
        f"{_name(cell)}: {output['ename']}: {shorten(output['evalue'], 200)}"
        for cell in executed["cells"]
        for output in cell.get("outputs", ())
        if output["output_type"] == "error"
        and output["ename"] != "NotImplementedError"
        and grade_id_of(cell) not in tests
    ]
    if len(errors) > _SHOWN_ERRORS:
        errors[_SHOWN_ERRORS:] = [f"and {len(errors) - _SHOWN_ERRORS} more"]
    return errors


def _name(cell: Json) -> str:
    return grade_id_of(cell) or f"The cell that starts `{opening(cell['source'])}`"


def _say_list(heading: str, items: list[str]) -> None:
    if items:
        say(f"\n{heading}")
        for item in items:
            say(f"  - {item}")
