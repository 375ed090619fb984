import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.reviewed_course import NAME

from heldout.course.entries import Question, read_entries
from heldout.course.history import read_history
from heldout.course.marking import Conflict, Marking, add_to_rubric, edit_rubric, save_marks
from heldout.course.marks import read_marks
from heldout.course.rubrics import Wording, own_note, read_rubric, start_rubric
from heldout.model.errors import HeldoutError
from heldout.web.watching import Ledger, Settings

WHY, MEAN = Question(NAME, "hw", "why"), Question(NAME, "hw", "mean")
POINTS = {"why": 4, "how": 2}


@pytest.fixture
def rubric(gradebook, course):
    start_rubric(gradebook, course, WHY, POINTS)
    return list(read_rubric(gradebook, WHY).values())


def entry(gradebook, student="student-01", question=WHY):
    (found,) = read_entries(gradebook, question, student).values()
    return found


def save(gradebook, *seen, question=WHY, items=(), **marking):
    versions = {one.handle: one.version for one in seen}
    marking = Marking(frozenset(item.id for item in items), **marking)
    return save_marks(gradebook, question, versions, marking, "ta-1")


def in_formgrader(gradebook, student, score=None, comment=None):
    """What its handlers for a grade and a comment do."""
    if score is not None:
        gradebook.find_grade("why", "hw", NAME, student).manual_score = score
    if comment is not None:
        gradebook.find_comment("why", "hw", NAME, student).manual_comment = comment
    gradebook.db.commit()


def test_nbgrader_reads_the_score_and_the_comment(gradebook, rubric):
    save(gradebook, entry(gradebook), items=rubric, note="Well put.")
    grade = gradebook.find_grade("why", "hw", NAME, "student-01")
    assert (grade.score, grade.needs_manual_grade) == (4, False)
    comment = gradebook.find_comment("why", "hw", NAME, "student-01").comment
    assert comment == "(+3) Names the outlier.\n(+1) Gives an example.\nWell put."


def test_an_override_and_its_comment_can_be_taken_back(gradebook, course):
    before = read_marks(gradebook, course, NAME)
    save(gradebook, entry(gradebook, "student-02", MEAN), question=MEAN, score=2, note="Near.")
    submitted = gradebook.find_submission_notebook("hw", NAME, "student-02")
    assert submitted.score == 2
    assert "Near." in [comment.to_dict()["manual_comment"] for comment in submitted.comments]
    save(gradebook, entry(gradebook, "student-02", MEAN), question=MEAN)
    assert read_marks(gradebook, course, NAME) == before


def test_nbgrader_can_remove_a_submission_with_a_comment_on_a_test(gradebook):
    save(gradebook, entry(gradebook, "student-02", MEAN), question=MEAN, note="Near.")
    gradebook.remove_submission(NAME, "student-02")
    assert not read_entries(gradebook, MEAN, "student-02")


@pytest.mark.parametrize("score", [-0.5, 4.01, float("nan"), float("inf")])
def test_a_score_out_of_range_is_refused(gradebook, score):
    with pytest.raises(HeldoutError, match="from 0 to 4"):
        save(gradebook, entry(gradebook), score=score)
    assert entry(gradebook).manual is None


def test_a_change_in_formgrader_is_a_conflict_and_a_group_is_saved_whole(gradebook, course):
    seen = entry(gradebook, "student-01"), entry(gradebook, "student-02")
    in_formgrader(gradebook, "student-02", score=1)
    with pytest.raises(Conflict) as conflict:
        save(gradebook, *seen, score=3)
    assert [one.student for one in conflict.value.entries] == ["student-02"]
    assert entry(gradebook, "student-01").manual is None

    save(gradebook, *conflict.value.entries, score=3)
    history = read_history(gradebook, read_marks(gradebook, course, NAME)["student-02"])
    assert [(e.who, e.old_score, e.new_score) for e in history] == [("ta-1", 1, 3), ("", None, 1)]


def test_saving_the_same_again_changes_nothing(gradebook):
    seen = entry(gradebook)
    assert save(gradebook, seen, score=3) == [entry(gradebook)]
    assert save(gradebook, seen, score=3) == []


def test_a_rubric_edit_reaches_all_but_what_people_set_themselves(gradebook, rubric):
    students = ["student-01", "student-02", "student-03", "student-04"]
    save(gradebook, *(entry(gradebook, one) for one in students[:3]), items=rubric, note="Also.")
    save(gradebook, entry(gradebook, "student-04"), items=rubric[1:])
    in_formgrader(gradebook, "student-02", score=0.5)
    in_formgrader(gradebook, "student-03", comment="Mine.")

    edit_rubric(gradebook, WHY, rubric[0].version, Wording(2, "Sees\nit."), "ta-2")

    assert [entry(gradebook, one).state for one in students] == [
        (3, "(+2) Sees it.\n(+1) Gives an example.\nAlso."),
        (0.5, "(+2) Sees it.\n(+1) Gives an example.\nAlso."),
        (3, "Mine."),
        (1, "(+1) Gives an example."),
    ]
    with pytest.raises(HeldoutError, match="changed this rubric item"):
        edit_rubric(gradebook, WHY, rubric[0].version, Wording(1, "Late."), "ta-1")


def test_removing_an_answers_only_item_leaves_it_to_mark_again(gradebook, course, rubric):
    save(gradebook, entry(gradebook), items=rubric[:1])
    for item in rubric:
        edit_rubric(gradebook, WHY, item.version, None, "ta-1")
    assert entry(gradebook).state == (None, "")
    assert gradebook.find_grade("why", "hw", NAME, "student-01").needs_manual_grade
    with pytest.raises(HeldoutError, match="removed"):
        save(gradebook, entry(gradebook), items=rubric[:1])
    start_rubric(gradebook, course, WHY, POINTS)
    assert not read_rubric(gradebook, WHY)


def test_items_add_up_within_the_points(gradebook, rubric):
    add_to_rubric(gradebook, WHY, Wording(2, "Extra."))
    add_to_rubric(gradebook, WHY, Wording(-4, "Off topic."))
    *gains, loss = read_rubric(gradebook, WHY).values()
    save(gradebook, entry(gradebook, "student-01"), items=gains)
    save(gradebook, entry(gradebook, "student-02"), items=[gains[0], loss])
    assert (entry(gradebook, "student-01").manual, entry(gradebook, "student-02").manual) == (4, 0)
    with pytest.raises(HeldoutError, match="-4 to 4"):
        add_to_rubric(gradebook, WHY, Wording(5, "Too much."))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[why]\n", "line 1"),
        (
            "[[wyh]]\npoints = 1\ncomment = 'a'",
            r"wyh is not one of the manually graded cells \(why, how\)",
        ),
        ("[[why]]\npoints = 1", "`comment`"),
        ("[[why]]\npoints = 1\ncomment = 'a'\n[[why]]\npoints = 9\ncomment = 'b'", "not 9"),
    ],
)
def test_a_faulty_starting_rubric_is_explained_and_not_stored(gradebook, course, text, cause):
    (course.graders / NAME / "rubrics.toml").write_text(text)
    with pytest.raises(HeldoutError, match=rf"rubrics\.toml.*{cause}"):
        start_rubric(gradebook, course, WHY, POINTS)
    assert not read_rubric(gradebook, WHY)


def test_any_comment_comes_back_as_it_was_typed(gradebook, course, rubric):
    lines = st.sampled_from([item.line for item in rubric]) | st.text("a'%;:<é😀 ", max_size=5)

    @settings(derandomize=True, deadline=None, max_examples=30, suppress_health_check=HealthCheck)
    @given(st.lists(lines, max_size=4).map("\n".join), st.sets(st.sampled_from(rubric)))
    def check(note, items):
        save(gradebook, entry(gradebook), items=items, note=note)
        with closing(sqlite3.connect(course.database_file)) as other:
            (stored,) = other.execute("SELECT max(manual_comment) FROM comment").fetchone()
        assert own_note(stored or "", items) == note.strip()

    check()


def test_the_marks_in_memory_always_equal_the_gradebook(gradebook, course, monkeypatch):
    monkeypatch.chdir(course.root)
    ledger = Ledger(Settings(), gradebook)
    first = ledger.marks(NAME)
    ledger.note(WHY, save(gradebook, entry(gradebook), score=1))
    assert ledger.marks(NAME) is first

    @settings(derandomize=True, deadline=None, max_examples=40)
    @given(
        st.sampled_from([WHY, MEAN, Question(NAME, "hw", "how")]),
        st.sampled_from(["student-01", "student-05"]),
        st.sampled_from([1, 2, 0, None]),
        st.sampled_from(["", "Note."]),
    )
    def check(question, student, score, note):
        seen = entry(gradebook, student, question)
        ledger.note(question, save(gradebook, seen, question=question, score=score, note=note))
        assert ledger.marks(NAME) == read_marks(gradebook, course, NAME)

    check()
