"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from support.building import answer, heldout, locked, make_course, notebook, test_cell

from heldout.cli import build_parser
from heldout.course.deadlines import read_policy
from heldout.course.settings import load_course

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

GIVEN = """
    import matplotlib.pyplot as plt
    import numpy as np
    from sklearn.inspection import DecisionBoundaryDisplay
    from sklearn.neighbors import KNeighborsClassifier
"""
SOLUTION = """
    ### BEGIN SOLUTION
    def spread(values):
        return max(values) - min(values)
    def Classifier(k):
        return KNeighborsClassifier(k)
    def select_then_test(X, y, X_val, y_val, X_test, y_test, ks):
        k = max(ks, key=lambda k: Classifier(k).fit(X, y).score(X_val, y_val))
        return k, Classifier(k).fit(X, y).score(X_test, y_test)
    def plot_accuracy(k, accuracy):
        plt.plot(k, accuracy)
        plt.axvline(k[np.argmax(accuracy)])
        plt.gca().set(xlabel="k", ylabel="accuracy")
        return plt.gca()
    def plot_regions(model, X, y):
        axes = DecisionBoundaryDisplay.from_estimator(model, X, response_method="predict").ax_
        axes.scatter(*X.T, c=y)
        return axes
    ### END SOLUTION
"""
FIXTURES = """
    import pytest
    from sklearn.datasets import make_moons
    from sklearn.neighbors import KNeighborsClassifier

    @pytest.fixture
    def train(): return make_moons(80, noise=0.1, random_state=1)
    @pytest.fixture
    def validation(): return make_moons(40, noise=0.3, random_state=2)
    @pytest.fixture
    def test(): return make_moons(40, noise=0.3, random_state=3)
    @pytest.fixture
    def model(train): return KNeighborsClassifier(5).fit(*train)
"""


def examples(*pages):
    """The recipes have a test of their own."""
    pages = [page for page in pages if page.name != "recipes.md"]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    return re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)


def test_every_grader_example_verifies(tmp_path):
    graders = {"conftest.py": FIXTURES}
    header = 'import pytest\npytestmark = pytest.mark.exercise("ex01")\n'
    for number, code in enumerate(examples(*PAGES)):
        if "@mistake" in code:
            graders["mistakes.py"] = code
        elif "def test_" in code:
            graders[f"test_{number}.py"] = header + code
        else:
            assert code.startswith("c."), f"Nothing runs this example:\n{code}"
    assert len(graders) >= 7
    cells = locked("given", GIVEN), answer("ex01_answer", SOLUTION), test_cell("ex01", "pass", 5)
    done = heldout(make_course(tmp_path, "hw", {"hw": notebook(*cells)}, graders), "verify")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "returns_the_largest is caught by" in done.stdout


def test_the_settings_shown_are_accepted(tmp_path):
    settings = "".join(code for code in examples(*PAGES) if code.startswith("c."))
    course = load_course(make_course(tmp_path, "knn", {"knn": notebook()}, config=settings))
    assert read_policy(course.config, "knn").grace.total_seconds() == 15 * 60


@every_page
def test_the_commands_shown_are_accepted(page):
    text = page.read_text(encoding="utf-8")
    shown = re.findall(r"(?:^(?:\$ )?|`)heldout ([a-z]+ [^`#\n]+)(?:`|#|$)", text, re.M)
    known = build_parser()._subparsers._group_actions[0].choices
    for command in (line for line in shown if line.split()[0] in known and "..." not in line):
        words = shlex.split(re.sub(r"[\[\]]", "", command))
        words = [{"N": "1", "FORMAT": "csv"}.get(word, word) for word in words]
        assert build_parser().parse_args(words).command == words[0]


def test_every_command_and_option_is_listed():
    rows = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8").splitlines()
    for name, parser in build_parser()._subparsers._group_actions[0].choices.items():
        (row,) = (row for row in rows if row.startswith(f"| `heldout {name}"))
        options = set(re.findall(r"--[\w-]+", parser.format_usage()))
        assert options == set(re.findall(r"--[\w-]+", row))


@every_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.M)
            slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in slugs, link
