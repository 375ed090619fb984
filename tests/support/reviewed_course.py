"""A small class with something of everything that a TA meets."""

from support.browsing import HOSTILE_HTML
from support.building import answer, make_course, markdown, notebook, submit, test_cell, written

NAME = "week1"
SOLUTION = "### BEGIN SOLUTION\n    return sum(values) / len(values)\n    ### END SOLUTION"
BODIES = {
    "student-01": "return sum(values) / len(values)",
    "student-02": "return sum(values)",
    "student-03": "total = sum(values)\n    return total",
    "student-04": f"raise ValueError({HOSTILE_HTML!r})",
}
GRADERS = {
    "test_mean.py": '''
        import pytest

        pytestmark = pytest.mark.exercise("mean")

        def test_three(compare):
            """Averages three numbers."""
            compare("mean", [1, 2, 9])
    ''',
    "mistakes.py": '''
        from heldout import mistake

        @mistake(of="mean")
        def forgets_to_divide(values):
            """You did not divide by the count."""
            return sum(values)
    ''',
    "rubrics.toml": """
        [[why]]
        points = 3
        comment = "Names the outlier."

        [[why]]
        points = 1
        comment = "Gives an example."
    """,
}


def lesson(body, why, how):
    return notebook(
        markdown("## The mean"),
        answer("mean_answer", f"def mean(values):\n    {body}"),
        test_cell("mean", "assert mean([2]) == 2", 4),
        markdown("## Why the median?\n\nWhen does the mean mislead?"),
        written("why", why, 4),
        markdown("## How would you check?"),
        written("how", how, 2),
    )


def build_course(root):
    source = lesson(SOLUTION, "One outlier can move it far.", "Plot it.")
    make_course(root, NAME, {"hw": source}, GRADERS)
    make_course(root, "week2", {"hw": source})
    for student, body in BODIES.items():
        why = HOSTILE_HTML if student == "student-04" else f"Reason number {student[-1]}."
        work = lesson(body, why, "With a histogram.")
        if student == "student-03":
            del work["cells"][2]
        submit(root, student, NAME, {"hw.ipynb": work})
    submit(root, "student-05", NAME, {"hw.ipynb": b"%PDF-1.7"})
    return root
