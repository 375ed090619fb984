"""A small assignment, and ways to change a copy of it as students and their editors do."""

import copy
import json
from pathlib import Path
from textwrap import dedent, indent

from support.building import answer, code, locked, markdown, notebook, test_cell, written

from heldout.model.assignment import Assignment, Sandbox, Submission
from heldout.notebooks.executed import executed_notebook
from heldout.notebooks.reading import grade_id_of, parse_notebook
from heldout.notebooks.source import build_source
from heldout.notebooks.submission import blank_cells

FILES = {"numbers.txt": b"3\n4\n5\n"}
POINTS = {"spread": 1, "scaled": 2, "total": 4}
ANSWERS = {
    "spread_answer": "def spread(values):\n    return max(values) - min(values)",
    "scaled_answer": "def scaled(x):\n    return math.sqrt(x) * factor()",
    "total_answer": "total = sum(read_numbers())",
    "why": "Because a single value has no spread.",
}
# Nothing that a student reads may hold these.
SECRETS = ("7331", "9409", "SOLUTION", "model answer")


def solved(signature, body):
    block = f"### BEGIN SOLUTION\n{body}\n### END SOLUTION"
    return f"{signature}\n{indent(block, '    ')}" if signature else block


def with_hidden(visible, hidden):
    return f"{visible}\n### BEGIN HIDDEN TESTS\n{hidden}\n### END HIDDEN TESTS"


SOURCE = notebook(
    markdown("# Summaries\n\nFill in each answer, then run its check."),
    code("import math"),
    locked(
        "helpers",
        """
        import numpy as np

        def factor():
            return 10

        def read_numbers():
            with open("numbers.txt") as file:
                return [int(line) for line in file]

        def assert_close(got, expected):
            assert np.allclose(got, expected), f"{got} is not {expected}"
        """,
    ),
    markdown("## The spread\n\nHow far apart are the largest and the smallest value?"),
    answer("spread_answer", solved("def spread(values):", "return np.ptp(values).item()")),
    test_cell(
        "spread",
        with_hidden("assert_close(spread([1, 4]), 3)", "assert_close(spread([7331, 1]), 7330)"),
        POINTS["spread"],
    ),
    markdown("## Scaling\n\nMultiply the square root by the factor."),
    answer("scaled_answer", solved("def scaled(x):", "return x**0.5 * factor()")),
    test_cell(
        "scaled",
        with_hidden("assert scaled(4) == 20", "assert scaled(9409) == 970"),
        POINTS["scaled"],
    ),
    markdown("## The total\n\nSet `total` to the sum of the numbers in the file."),
    answer("total_answer", solved("", "total = int(np.sum(read_numbers()))")),
    test_cell("total", "assert total == sum(read_numbers())", POINTS["total"]),
    markdown("## In words\n\nWhy is the spread of one value 0?"),
    written("why", "The model answer.", 8),
)
GRADERS = {
    "test_summaries.py": """
        import pytest

        @pytest.mark.exercise("spread")
        def test_spread(compare):
            '''Finds the spread.'''
            compare("spread", [2.5, -40.0, 11.0])

        @pytest.mark.exercise("scaled")
        def test_scaled(compare):
            '''Scales the root.'''
            compare("scaled", 81)

        @pytest.mark.exercise("total")
        def test_total(compare):
            '''Adds up the file.'''
            compare.variable("total")
        """
}


def as_bytes(content):
    return json.dumps(content).encode() if isinstance(content, dict) else content


def source_of(content, name="hw"):
    return build_source(Path(f"{name}.ipynb"), parse_notebook(as_bytes(content), name), None)


def assignment_of(*sources, **options):
    return Assignment("hw", sources, **{"files": FILES, "sandbox": Sandbox(False), **options})


def submission_of(files):
    return Submission("student-01", {path: as_bytes(data) for path, data in files.items()})


def release_of(content):
    source = source_of(content)
    return copy.deepcopy(executed_notebook(source, blank_cells(source)))


class Copy:
    """A student's copy of a notebook. Each method changes it and returns it."""

    def __init__(self, content):
        self.notebook = copy.deepcopy(content)
        self.cells = self.notebook["cells"]

    def at(self, grade_id):
        return next(i for i, cell in enumerate(self.cells) if grade_id_of(cell) == grade_id)

    def cell(self, grade_id):
        return self.cells[self.at(grade_id)]

    def write(self, **texts):
        for grade_id, text in texts.items():
            self.cell(grade_id)["source"] = dedent(text).strip("\n")
        return self

    def add(self, cell, *, above=None, below=None):
        at = self.at(above) if above else self.at(below) + 1 if below else len(self.cells)
        self.cells.insert(at, code(cell) if isinstance(cell, str) else cell)
        return self

    def delete(self, *grade_ids):
        for grade_id in grade_ids:
            del self.cells[self.at(grade_id)]
        return self

    def move(self, grade_id, **where):
        return self.add(self.cells.pop(self.at(grade_id)), **where)

    def paste(self, grade_id, text=None, **where):
        pasted = copy.deepcopy(self.cell(grade_id))
        pasted["source"] = pasted["source"] if text is None else text
        return self.add(pasted, **(where or {"below": grade_id}))

    def retype(self, grade_id, cell_type):
        self.cell(grade_id)["cell_type"] = cell_type
        return self

    def each(self, change):
        for cell in self.cells:
            change(cell)
        return self

    def strip(self, ids=False):
        self.each(lambda cell: cell.update(metadata={}))
        return self.each(lambda cell: cell.pop("id", None)) if ids else self

    def update(self, **fields):
        self.notebook.update(fields)
        return self


RELEASE = release_of(SOURCE)


def blank():
    return Copy(RELEASE)


def right(*, but=()):
    return blank().write(**{key: text for key, text in ANSWERS.items() if key not in but})
