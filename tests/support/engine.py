"""Running cells in a real worker, and assignments without a course around them."""

import json
from contextlib import closing, contextmanager
from textwrap import dedent

from support.building import answer, code, make_course, notebook, test_cell

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.grading.proof import prove
from heldout.model.assignment import Assignment, Limits, Sandbox, Submission
from heldout.model.cells import Cell
from heldout.sandbox.runtime import Runtime

TIGHT = Limits(cell_seconds=1, call_seconds=1, memory_mb=300, scratch_mb=20, processes=12)


@contextmanager
def running(launcher, *sources, files=None, limits=TIGHT, sandbox=None):
    cells = [Cell("code", dedent(source).strip()) for source in sources]
    assignment = Assignment("test", (), limits=limits, sandbox=sandbox or Sandbox())
    with closing(Runtime(launcher, assignment, cells, lambda: files or {})) as runtime:
        runtime.execute()
        yield runtime


def run(launcher, *sources, **options):
    """What each cell showed, as one string."""
    with running(launcher, *sources, **options) as runtime:
        return ["".join(map(_text, cell.outputs)).strip() for cell in runtime.cells]


def _text(output):
    if output["output_type"] == "error":
        return f"{output['ename']}: {output['evalue']}"
    return output.get("text") or output["data"]["text/plain"]


def one_exercise(root, solution, graders, visible="pass", name="hw"):
    """A course whose one exercise, ex01, is worth 6 points."""
    source = notebook(answer("ex01_answer", solution), test_cell("ex01", visible, 6))
    header = 'import pytest\npytestmark = pytest.mark.exercise("ex01")\n'
    graders = {
        file: (header if file.startswith("test_") else "") + dedent(text)
        for file, text in graders.items()
    }
    make_course(root, name, {name: source}, graders, config="c.Heldout.call_seconds = 1")
    return load_assignment(load_course(root), name, compile=False)


def answered(code):
    return notebook(answer("ex01_answer", code), test_cell("ex01", "pass", 6))


class Sheet:
    """A notebook from short parts: `ex` gives an answer cell and its test cell, worth 1 point."""

    def __init__(self, *parts):
        self.parts = parts

    def source(self):
        return self._notebook(lambda part: f"### BEGIN SOLUTION\n{part}\n### END SOLUTION", {})

    def handed_in(self, **changes):
        """`ex1="..."` is that answer, and `after_ex1="..."` a cell added below its test."""
        return json.dumps(self._notebook(str, changes)).encode()

    def _notebook(self, wrap, changes):
        cells = []
        for part in self.parts:
            if isinstance(part, dict):
                cells.append(part)
                continue
            name, solution, test = part
            cells.append(answer(f"{name}_answer", wrap(dedent(changes.get(name, solution)))))
            cells.append(test_cell(name, test, 1))
            if added := changes.get(f"after_{name}"):
                cells.append(code(added))
        return notebook(*cells)


def ex(name, solution, test="pass"):
    return name, solution, test


def assignment_of(root, sheets, checks=None, variants="", confined=True, **course):
    """`checks` holds the body, or bodies, of each exercise's pytest graders."""
    tests = ["import pytest"]
    for name, bodies in (checks or {}).items():
        for index, body in enumerate([bodies] if isinstance(bodies, str) else bodies):
            tests.append(f"@pytest.mark.exercise({name!r})")
            tests.append(f"def test_{name}_{index}(student, reference, compare):\n    {body}")
    graders = {"test_all.py": "\n".join(tests), "mistakes.py": variants} if checks else {}
    sheets = sheets if isinstance(sheets, dict) else {"hw": sheets}
    make_course(root, "hw", {n: sheet.source() for n, sheet in sheets.items()}, graders, **course)
    return load_assignment(load_course(root), "hw", confined=confined, compile=False)


def graded(grader, files):
    """The last notebook's result."""
    files = files if isinstance(files, dict) else {"hw.ipynb": files}
    return grader.grade(Submission("student-01", files)).notebooks[-1]


def scores(grader, files):
    result = graded(grader, files)
    assert result.not_graded is None
    return [exercise.score for exercise in result.exercises]


def problems(grader):
    return [finding.text for finding in prove(grader) if not finding.holds]
