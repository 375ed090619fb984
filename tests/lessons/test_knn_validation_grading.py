"""A small class hands in knn_validation, and nbgrader's own Gradebook reads the marks."""

import pytest
from nbgrader.api import Gradebook
from support.building import heldout, submit
from support.lessons import COURSE, copy_course, read_lesson

from heldout.course.demo_class import fill_in
from heldout.course.results import read_result
from heldout.course.settings import load_course
from heldout.model.results import Outcome

NAME = "knn_validation"
TUNES_ON_THE_TEST_SET = """
def select_then_test(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    k, _ = best_k_on_holdout(X_train, y_train, X_test, y_test, k_values)
    model = make_knn(k).fit(np.r_[X_train, X_val], np.r_[y_train, y_val])
    return k, model.score(X_test, y_test)
"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    root, lesson = copy_course(tmp_path_factory.mktemp("course"), NAME), read_lesson(NAME)
    notebooks = {
        "right": fill_in(lesson),
        "blank": (COURSE / "release" / NAME / f"{NAME}.ipynb").read_bytes(),
        "leaky": fill_in(lesson, {"select_then_test": TUNES_ON_THE_TEST_SET}),
    }
    for student, notebook in notebooks.items():
        submit(root, student, NAME, {f"{NAME}.ipynb": notebook})
    run = heldout(root, "grade", NAME, "--jobs", 1)
    assert run.returncode == 0, run.stdout + run.stderr
    return load_course(root)


def exercises(course, student):
    """The exercises by cell, once the gradebook is seen to hold their automatic scores."""
    (notebook,) = read_result(course, NAME, student).notebooks
    automatic = {e.grade_id: e for e in notebook.exercises if not e.manual}
    with Gradebook(f"sqlite:///{course.database_file}", course.course_id) as gradebook:
        for cell, exercise in automatic.items():
            assert gradebook.find_grade(cell, NAME, NAME, student).auto_score == exercise.score
    return {exercise.grade_id: exercise for exercise in notebook.exercises}


def test_the_solution_earns_every_automatic_point(course):
    marks = exercises(course, "right")
    assert sum(exercise.score or 0 for exercise in marks.values()) == 80
    waiting = [cell for cell, exercise in marks.items() if exercise.score is None]
    assert waiting == ["ex04_written", "ex07_written", "ex11_written"]


def test_the_untouched_release_is_not_attempted(course):
    marks = exercises(course, "blank")
    assert {f"ex{number:02}" for number in range(1, 12)} <= marks.keys()
    assert {(e.score, e.outcome) for e in marks.values()} == {(0, Outcome.NOT_ATTEMPTED)}


def test_one_wrong_exercise_loses_points_there_only(course):
    marks = exercises(course, "leaky")
    assert [cell for cell, e in marks.items() if not e.manual and e.score < e.points] == ["ex04"]
    assert 0 < marks["ex04"].score < marks["ex04"].points
    assert [hint.mistake for hint in marks["ex04"].hints] == ["tunes_on_the_test_set"]
    report = course.folder(course.feedback, NAME, "leaky") / f"{NAME}.html"
    assert "You chose k with the test set" in report.read_text("utf-8")
