"""Running cells in a real worker, and assignments without a course around them."""

from contextlib import closing, contextmanager
from textwrap import dedent

from support.building import answer, make_course, notebook, test_cell

from heldout.course.assignment import load_assignment
from heldout.course.settings import load_course
from heldout.model.assignment import Assignment, Limits, Sandbox
from heldout.model.cells import Cell
from heldout.sandbox.runtime import Runtime

TIGHT = Limits(cell_seconds=1, call_seconds=1, memory_mb=300, scratch_mb=20, processes=12)


@contextmanager
def running(launcher, *sources, files=None, limits=TIGHT, sandbox=None):
    cells = [Cell("code", dedent(source).strip()) for source in sources]
    assignment = Assignment("test", (), limits=limits, sandbox=sandbox or Sandbox())
    with closing(Runtime(launcher, assignment, cells, files or {})) as runtime:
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
