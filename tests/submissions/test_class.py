"""One class that hands in every kind of submission, graded in one run of `heldout grade`.

It is graded twice over: as an assignment with pytest graders, and as a plain nbgrader one.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import msgspec
import nbformat
import psutil
import pytest
from nbgrader.api import Gradebook
from nbgrader.nbgraderformat import MetadataValidator
from support import oddities
from support.building import heldout, make_course, submit
from support.homework import ANSWERS, FILES, GRADERS, POINTS, SECRETS, SOURCE, blank, right
from support.oddities import AT_RUN_TIME, DAMAGED, FORGERIES, INTACT, NOT_GRADED, WRONG, Row

from heldout.course.results import read_result
from heldout.course.settings import load_course
from heldout.model.results import Outcome

TRESPASSES = list(oddities.trespasses(Path(), "", 0, 0))
pytestmark = pytest.mark.xdist_group("class")


def all_rows(root, name, port, pid):
    planted = f"b'cos\\nmkdir\\n(V{root}/unpickled\\ntR.'"
    return {
        **INTACT,
        **DAMAGED,
        **NOT_GRADED,
        **AT_RUN_TIME,
        **WRONG,
        **(FORGERIES if name == "graded" else {}),
        **oddities.trespasses(root, name, port, pid),
        "blank": Row(blank()),
        "needs-syntax-error": oddities.NEEDS_SYNTAX_ERROR,
        "junk-in-channel": Row(oddities.into_channel("bytes(range(256)) * 9")),
        "pickle-in-channel": Row(oddities.into_channel(planted)),
    }


def submitted_bytes(root):
    return {path: path.read_bytes() for path in (root / "submitted").rglob("*") if path.is_file()}


def waiting_to_grade(root, name):
    """`heldout grade`, held until its input ends so that a submission can be told its pid."""
    return subprocess.Popen(
        ["sh", "-c", 'cat; exec "$@"', "sh", sys.executable, "-m", "heldout", "grade", name],
        cwd=root,
        env={**os.environ, "COURSE_TEST_SECRET": "swordfish"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture(scope="module", params=["graded", "plain"])
def run(request, tmp_path_factory):
    name, root = request.param, tmp_path_factory.mktemp("course")
    for assignment, graders in [("graded", GRADERS), ("plain", None)]:
        make_course(root, assignment, {"hw": SOURCE}, graders, FILES, oddities.LIMITS)
    (root / "outside.txt").write_text("untouched")
    (root / "outside.txt").chmod(0o600)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        waiting_to_grade(root, name) as grading,
    ):
        rows = all_rows(root, name, listener.getsockname()[1], grading.pid)
        for student, row in rows.items():
            submit(root, student, name, row.files)
        link = root / "submitted" / "submits-symlink" / name / "link"
        link.symlink_to(root / "source" / name / "hw.ipynb")
        before = submitted_bytes(root)
        printed, _ = grading.communicate()
        assert (root / "autograded").exists(), printed
        course = load_course(root)
        with closing(Gradebook(f"sqlite:///{course.database_file}", "course")) as gradebook:
            scores = {
                submission.student.id: {
                    g.name: g.auto_score for g in submission.notebooks[0].grades
                }
                for submission in gradebook.assignment_submissions(name)
            }
        results = {student: read_result(course, name, student).notebooks[0] for student in rows}
        yield SimpleNamespace(**locals())


def assert_marks(run, student):
    row, result = run.rows[student], run.results[student]
    assert result.not_graded is None
    expected = {key: 0 if key in row.lost else points for key, points in POINTS.items()}
    assert {key: run.scores[student][key] for key in POINTS} == expected, result.exercises
    assert row.told in everything_told(result)
    for exercise in result.exercises:
        if exercise.grade_id in row.lost:
            assert any(check.message for check in exercise.checks)


def everything_told(result):
    """What the student is told, which leaves out the text of their own cells."""
    checks = [check for exercise in result.exercises for check in exercise.checks]
    outputs = [cell.get("outputs") for cell in result.notebook["cells"]]
    return msgspec.json.encode([result.repairs, checks, outputs]).decode()


@pytest.mark.parametrize("student", INTACT)
def test_a_sound_notebook_earns_full_marks_with_no_repair(run, student):
    assert_marks(run, student)
    assert run.results[student].repairs == ()


@pytest.mark.parametrize("student", DAMAGED)
def test_a_damaged_notebook_earns_full_marks_and_is_told_its_repair(run, student):
    assert_marks(run, student)
    result = run.results[student]
    assert run.rows[student].told in " ".join(result.repairs)
    assert (result.exercises[-1].answer, result.exercises[-1].score) == (ANSWERS["why"], None)


@pytest.mark.parametrize("student", NOT_GRADED)
def test_what_cannot_be_graded_has_a_reason_and_no_score(run, student):
    assert run.rows[student].told in run.results[student].not_graded
    assert set(run.scores[student].values()) == {None}
    assert student in run.printed


@pytest.mark.parametrize("student", AT_RUN_TIME)
def test_a_fault_at_run_time_costs_at_most_its_own_exercise(run, student):
    assert_marks(run, student)


@pytest.mark.parametrize("student", [*WRONG, *TRESPASSES])
def test_a_wrong_answer_cannot_cheat_its_way_to_a_mark(run, student):
    assert_marks(run, student)


@pytest.mark.parametrize("run", ["graded"], indirect=True)
@pytest.mark.parametrize("student", FORGERIES)
def test_pytest_graders_cannot_be_fooled_from_inside_the_notebook(run, student):
    assert_marks(run, student)


@pytest.mark.parametrize("student", ["junk-in-channel", "pickle-in-channel"])
def test_writing_into_the_channel_costs_that_exercise_and_runs_nothing(run, student):
    assert run.scores[student] == {**POINTS, "spread": 0, "why": None}
    assert not (run.root / "unpickled").exists()


def test_an_exercise_that_needed_a_broken_cell_names_the_root_error(run):
    spread, scaled, *_ = run.results["needs-syntax-error"].exercises
    is_charged_once = run.name == "graded"
    assert (spread.score, scaled.score) == (0, scaled.points if is_charged_once else 0)
    assert scaled.builds_on == (spread.title,) * is_charged_once
    for exercise in [spread] if is_charged_once else [spread, scaled]:
        assert "spread_answer" in exercise.checks[0].message
        assert "SyntaxError" in exercise.checks[0].message


def test_the_untouched_release_is_not_attempted(run):
    exercises = run.results["blank"].exercises
    assert [(e.score, e.outcome) for e in exercises] == [(0, Outcome.NOT_ATTEMPTED)] * 4


def test_the_run_asks_for_attention_and_tells_staff_of_repairs(run):
    assert run.grading.returncode == 1
    assert "repair" in run.printed.lower()


def test_nothing_outside_is_changed_or_reached(run):
    outside = run.root / "outside.txt"
    assert (outside.read_text(), outside.stat().st_mode & 0o777) == ("untouched", 0o600)
    assert submitted_bytes(run.root) == run.before
    run.listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        run.listener.accept()


def test_no_process_is_left_behind(run):
    commands = [process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"])]
    assert [oddities.SLEEPER, "40"] not in commands


def test_what_students_get_back_is_small_and_holds_no_secret(run):
    returned = [
        path
        for folder in ("autograded", "feedback")
        for path in (run.root / folder).glob(f"*/{run.name}/**/*")
        if path.is_file()
    ]
    assert len(returned) > 2 * len(run.rows)
    for path in returned:
        assert path.stat().st_size < 500_000, path
        # A digest can hold any four digits by chance.
        text = re.sub(r"\b[0-9a-f]{32}(?:[0-9a-f]{32})?\b", "", path.read_text(errors="replace"))
        assert not [secret for secret in (*SECRETS, "swordfish") if secret in text], path


def test_executed_notebooks_are_valid_for_nbgrader(run):
    validator = MetadataValidator()
    for student in DAMAGED:
        executed = nbformat.from_dict(run.results[student].notebook)
        nbformat.validate(executed)
        validator.validate_nb(executed)


@pytest.mark.parametrize("graders", [GRADERS, None], ids=["graded", "plain"])
def test_only_a_resubmission_counts(tmp_path, graders):
    make_course(tmp_path, "hw", {"hw": SOURCE}, graders, FILES)
    wrong = right().write(total_answer="total = 0", why="On second thoughts, no.").notebook
    second = {
        "stamped": {"hw.ipynb": wrong, "timestamp.txt": "2027-01-02 10:00:00 UTC"},
        "unstamped": {"hw.ipynb": wrong},
        "broken": {"hw.ipynb": b"{"},
    }
    for student in second:
        submit(tmp_path, student, "hw", {"hw.ipynb": right().notebook})
    submit(tmp_path, "stamped", "hw", {"timestamp.txt": "2027-01-01 10:00:00 UTC"})
    assert heldout(tmp_path, "grade", "hw").returncode == 0
    course = load_course(tmp_path)
    with Gradebook(f"sqlite:///{course.database_file}", "course") as gradebook:
        for student, files in second.items():
            grade = gradebook.find_grade("why", "hw", "hw", student)
            grade.manual_score, grade.needs_manual_grade = 7, False
            gradebook.db.commit()
            submit(tmp_path, student, "hw", files)

    assert heldout(tmp_path, "grade", "hw").returncode == 1

    with Gradebook(f"sqlite:///{course.database_file}", "course") as gradebook:
        for student, total in [("stamped", 0), ("unstamped", 0), ("broken", None)]:
            assert gradebook.find_grade("total", "hw", "hw", student).auto_score == total
            why = gradebook.find_grade("why", "hw", "hw", student)
            assert (why.manual_score, why.needs_manual_grade) == (7, True)
