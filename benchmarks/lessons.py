"""The bundled lessons beside nbgrader, and the work that follows an edit."""

import json
import re
import shutil
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.courses import hand_in
from benchmarks.grading import row, scores
from benchmarks.measuring import Cost, measure
from heldout.course.assignment import load_assignment
from heldout.course.attempts import read_submission
from heldout.course.settings import load_course
from heldout.grading.grader import Grader
from heldout.grading.variants import read_variants

REPOSITORY = Path(__file__).parents[1]
MAIN, OTHERS = "knn_validation", ("knn_from_scratch", "cross_validation", "grid_search")
SIZE = 40
# These submissions are graded again with every cell run and nothing kept, for the same marks.
PLAINLY_GRADED = 4


def main_lesson(folder: Path) -> None:
    _beside_nbgrader(folder, MAIN)


def other_lessons(folder: Path) -> None:
    for name in OTHERS:
        _beside_nbgrader(folder / name, name)


def edits(folder: Path) -> None:
    make_class(folder, MAIN)
    print(f"Edits to {MAIN}, with {SIZE} submissions")
    full = row("verify", measure(folder, f"heldout verify {MAIN}"))
    _edit_a_grader(folder, "test_ex04.py")
    _share("verify, one grader edited", measure(folder, f"heldout verify {MAIN}"), full)
    row("release", measure(folder, f"heldout release {MAIN}"))
    first = row("grade --dry-run", measure(folder, f"heldout grade {MAIN} --dry-run"))
    _share("grade after that", measure(folder, f"heldout grade {MAIN}"), first)
    shares = []
    for file in sorted(path.name for path in (folder / "graders" / MAIN).glob("test_*.py")):
        _edit_a_grader(folder, file)
        cost = measure(folder, f"heldout grade {MAIN}")
        shares.append(_share(f"grade, {file} edited", cost, first))
    print(f"  from {min(shares):.0%} to {max(shares):.0%}, with a median of {median(shares):.0%}")
    path = folder / "source" / MAIN / f"{MAIN}.ipynb"
    notebook = json.loads(path.read_text())
    notebook["cells"][0]["source"] += ["\n\nOne more sentence."]
    path.write_text(json.dumps(notebook))
    _share("grade, prose edited", measure(folder, f"heldout grade {MAIN}"), first)


def make_class(root: Path, name: str, size: int = SIZE) -> None:
    for part in ("source", "graders"):
        shutil.copytree(REPOSITORY / part / name, root / part / name)
    shutil.copy(REPOSITORY / "graders/conftest.py", root / "graders")
    shutil.copy(REPOSITORY / "nbgrader_config.py", root)
    wrong = defaultdict(list)
    for variant in read_variants(load_assignment(load_course(root), name, compile=False)):
        if variant.is_mistake:
            wrong[variant.of].append(variant.code)
    hand_in(root, name, wrong, size)


def _beside_nbgrader(folder: Path, name: str) -> None:
    """Each tool releases first, as a course must. nbgrader has only the visible checks to run."""
    ours, theirs = folder / "heldout", folder / "nbgrader"
    make_class(ours, name)
    shutil.copytree(ours, theirs)
    (theirs / "nbgrader_config.py").write_text('c.CourseDirectory.course_id = "course"\n')
    measure(theirs, f"nbgrader generate_assignment {name}")
    print(f"{SIZE} submissions of {name}, with reports")
    row("heldout release", measure(ours, f"heldout release {name}"))
    own = row("heldout grade", measure(ours, f"heldout grade {name}"))
    steps = ("autograde", "generate_feedback")
    other = [row(f"nbgrader {step}", measure(theirs, f"nbgrader {step} {name}")) for step in steps]
    plain = _plain_scores(ours, name)
    if not plain <= scores(ours):
        raise SystemExit(f"The marks differ from a plain run's: {sorted(plain - scores(ours))}")
    ratio = sum(cost.seconds for cost in other) / own.seconds
    print(f"  {ratio:.1f}x nbgrader; {len(plain)} marks checked against a plain run")


def _plain_scores(root: Path, name: str) -> set[tuple[str, str, float]]:
    course = load_course(root)
    with Grader(load_assignment(course, name, compile=False), takes_shortcuts=False) as grader:
        return {
            (student, exercise.grade_id, exercise.score)
            for student in sorted(course.students(name))[:PLAINLY_GRADED]
            for notebook in grader.grade(read_submission(course, name, student)).notebooks
            for exercise in notebook.exercises
            if not exercise.manual
        }


def _edit_a_grader(root: Path, file: str) -> None:
    """The file's first test gains a line, after its docstring."""
    path = root / "graders" / MAIN / file
    first = r'(?s)(\ndef test_.*?""".*?"""\n)'
    path.write_text(re.sub(first, r"\1    assert True\n", path.read_text(), count=1))


def _share(label: str, cost: Cost, whole: Cost) -> float:
    share = cost.seconds / whole.seconds
    print(f"  {label:28}{cost} {share:4.0%}", flush=True)
    return share
