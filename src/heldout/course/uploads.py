"""Reading the files that a student has sent. This runs in a process of its own."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from heldout.course.attempts import RECEIPTS
from heldout.lms.archive import path_problem
from heldout.model.assignment import Assignment, Files, SourceNotebook, Submission
from heldout.model.cells import Cell
from heldout.model.errors import NotGraded
from heldout.model.marks import Question
from heldout.model.practice import Finding
from heldout.model.results import Exercise, Outcome
from heldout.model.text import printable, shorten
from heldout.model.trees import digest, is_litter
from heldout.notebooks.code import bound_names, words
from heldout.notebooks.dependencies import Line, inputs_of, lines_in, read_by, set_by
from heldout.notebooks.finding import find_notebook
from heldout.notebooks.modules import text_of
from heldout.notebooks.scoring import answers_by_test, score_cells
from heldout.notebooks.submission import copy_of, overlay, prepare
from heldout.notebooks.syntax_errors import with_errors_contained

MAX_FILES = 200
# What any answer may depend on, though no name shows it.
_MAY_REACH_ANY = re.compile(r"^[ \t]*[%!]|import +\*", re.MULTILINE)


class SentAnswer(Struct, frozen=True):
    question: Question
    title: str
    # The grade ids of its own cell and of its answer cells.
    cells: frozenset[str]
    # What can be said of it without running it, if that is all that may be said.
    finding: Finding | None
    # A digest of its text, and of the code and files that it depends on.
    key: str
    can_pass: bool


class SentWork(Struct, frozen=True):
    # With each notebook and module under the assignment's name for it.
    files: Files
    # Those of `files` that are from the last hand-in.
    carried: tuple[str, ...]
    # The notebooks and files that are the student's to write, and are in neither.
    missing: tuple[str, ...]
    # In the notebooks that were sent.
    answers: tuple[SentAnswer, ...]
    repairs: tuple[str, ...]


def read_upload(assignment: Assignment, sent: Files, previous: Files) -> SentWork:
    """Raises NotGraded for what grading would refuse."""
    files = _tidied(sent)
    found = {nb.name: find_notebook(assignment, nb, files) for nb in assignment.notebooks}
    paths = {f"{name}.ipynb": one.path for name, one in found.items() if one}
    modules = list(assignment.solved_modules)
    paths |= {module: path for module in modules if (path := copy_of(module, files))}
    others = {path: data for path, data in files.items() if path not in paths.values()}
    files = overlay(others, {name: files[path] for name, path in paths.items()})
    text = "\n".join(cell["source"] for one in found.values() if one for cell in one.cells)
    scripts = (data for path, data in (previous | files).items() if path.endswith(".py"))
    text = "\n".join([text, *map(text_of, scripts)])
    # To hand in one notebook of two, or to forget a helper, must not take back the rest.
    parts = [*(f"{name}.ipynb" for name in found), *assignment.students_files]
    needed = {path: previous[path] for path in previous if path in parts or _is_used(path, text)}
    whole = Submission("", overlay(needed, files))

    answers: list[SentAnswer] = []
    repairs: list[str] = []
    texts = (with_errors_contained(text_of(whole.files.get(one, b""))) for one in modules)
    in_modules = lines_in([Cell("code", text) for text in texts])
    rest = sorted(path for path in whole.files.keys() - modules if not path.endswith(".ipynb"))
    context = digest({path: whole.files[path] for path in rest})
    for notebook in assignment.notebooks:
        repaired = prepare(assignment, notebook, whole)
        own = list(_answers(notebook, repaired.cells, in_modules, context))
        context = digest([answer.key for answer in own], context)
        if found[notebook.name]:
            answers += own
            repairs += repaired.repairs
    carried = tuple(sorted(whole.files.keys() - files.keys()))
    missing = tuple(path for path in parts if path not in whole.files)
    return SentWork(whole.files, carried, missing, tuple(answers), tuple(dict.fromkeys(repairs)))


def _tidied(sent: Files) -> Files:
    if len(sent) > MAX_FILES:
        raise NotGraded(f"That is more than {MAX_FILES} files.")
    for path in sent:
        is_odd = printable(path) != path or re.search(r"[\\\n\t]", path) or len(path) > 200
        problem = "its name is not plain text, or too long" if is_odd else path_problem(path)
        if problem or any(other.startswith(f"{path}/") for other in sent):
            problem = problem or "a folder has the same name"
            raise NotGraded(f"{shorten(printable(path), 80)} cannot be taken: {problem}.")
    # A student's own timestamp.txt must not set the time.
    return {
        path: data
        for path, data in sent.items()
        if not (is_litter(path) or path.lower().partition("/")[0] in RECEIPTS)
    }


def _is_used(path: str, text: str) -> bool:
    file = PurePosixPath(path)
    # Any part of a package goes by the package's name.
    name = file.parts[0].removesuffix(".py") if file.suffix == ".py" else file.name
    return path not in RECEIPTS and file.suffix != ".ipynb" and name in text


def _answers(
    notebook: SourceNotebook, cells: list[Cell], modules: list[Line], context: str
) -> Iterator[SentAnswer]:
    tested, lines = answers_by_test(notebook), lines_in(cells)
    for exercise in score_cells(notebook, cells):
        own = tested.get(exercise.grade_id, [])
        finding = None
        if not exercise.answer and (own or exercise.outcome is Outcome.NOT_ATTEMPTED):
            finding = Finding.BLANK
        elif not exercise.can_pass:
            finding = Finding.WRITTEN if exercise.manual else Finding.CHOICE
        pictures = [cells[position].attachments for position in exercise.answer_cells]
        used = [] if exercise.manual else _code_behind(exercise, cells, lines)
        # A module's names are also reached as attributes.
        named = words(" ".join([exercise.answer, *used, *(cell.grade_id for cell in own)]))
        inputs = inputs_of(named, modules)
        used += [part.text for _, part in modules if part.binds & inputs or not part.is_definition]
        yield SentAnswer(
            Question(notebook.name, exercise.grade_id),
            exercise.title,
            frozenset([exercise.grade_id, *(cell.grade_id for cell in own)]),
            finding,
            digest(exercise.answer, pictures, used, context),
            exercise.can_pass,
        )


def _code_behind(exercise: Exercise, cells: list[Cell], lines: list[Line]) -> list[str]:
    """The statements that its answer and its test cell are worked out from."""
    place = [cell.grade_id for cell in cells].index(exercise.grade_id)
    names = read_by(exercise.answer) | bound_names(exercise.answer) | read_by(cells[place].source)
    above = [line for line in lines if line.cell < place]
    inputs = inputs_of(names - {"heldout_client"}, above)
    # A helper may be defined only further down.
    lacking = inputs.difference(*(line.statement.binds for line in above))
    below = [line for line in lines if line.cell >= place]
    borrowed = inputs_of(lacking, below).difference(*(line.statement.binds for line in above))
    return [
        *(part.text for _, part in above if set_by(part) & inputs),
        *(part.text for _, part in below if set_by(part) & borrowed),
        *(
            cell.source
            for cell in cells[:place]
            if cell.runs and _MAY_REACH_ANY.search(cell.source)
        ),
    ]
