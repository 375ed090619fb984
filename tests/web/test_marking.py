import sqlite3
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.reviewed_course import NAME

from heldout.course.marking import Conflict, Decision, Marking, Wording, save_marks
from heldout.course.status import read_status
from heldout.gradebook.history import read_history
from heldout.model.errors import HeldoutError
from heldout.model.marks import Question

POINTS = {"why": 4, "how": 2}


class Desk(Marking):
    def own(self, student):
        return read_status(self.course, self.book, NAME, student).students[student]

    def mark(self, student="student-01"):
        return self.own(student).marks.mark(self.question)

    def state(self, student="student-01"):
        return self.mark(student).manual, self.mark(student).comment

    def see(self, *students):
        return {self.own(who).stored.handle: self.mark(who).version for who in students}

    def give(self, seen="student-01", items=(), **decision):
        seen = self.see(seen) if isinstance(seen, str) else seen
        made = Decision(self.question, seen, frozenset(item.version for item in items), **decision)
        decided = save_marks(self.course, self.book, NAME, [made], "ta-1")
        return [one.marks.student for one in decided if one.new != one.old]


@pytest.fixture
def why(course, book):
    return Desk(course, book, NAME, Question("hw", "why"))


@pytest.fixture
def mean(course, book):
    return Desk(course, book, NAME, Question("hw", "mean"))


@pytest.fixture
def rubric(why):
    why.start_rubric(POINTS)
    return why.rubric()


def in_formgrader(gradebook, student, score=None, comment=None):
    """What its handlers for a grade and a comment do."""
    if score is not None:
        gradebook.find_grade("why", "hw", NAME, student).manual_score = score
    if comment is not None:
        gradebook.find_comment("why", "hw", NAME, student).manual_comment = comment
    gradebook.db.commit()


def test_nbgrader_reads_the_score_and_the_comment(gradebook, why, rubric):
    why.give(items=rubric, note="Well put.")
    grade = gradebook.find_grade("why", "hw", NAME, "student-01")
    assert (grade.score, grade.needs_manual_grade) == (4, False)
    comment = gradebook.find_comment("why", "hw", NAME, "student-01").comment
    assert comment == "(+3) Names the outlier.\n(+1) Gives an example.\nWell put."


def test_an_override_and_its_comment_can_be_taken_back(gradebook, mean):
    before = mean.own("student-02").marks
    mean.give("student-02", score=2, note="Near.")
    submitted = gradebook.find_submission_notebook("hw", NAME, "student-02")
    assert submitted.score == 2
    assert "Near." in [comment.to_dict()["manual_comment"] for comment in submitted.comments]
    mean.give("student-02")
    assert mean.own("student-02").marks == before


@pytest.mark.parametrize(("note", "kept"), [("Near.", ""), ("Not so near.", "Not so near.")])
def test_credit_that_is_taken_back_takes_its_comment_along(mean, note, kept):
    mean.give("student-02", score=2, note="Near.")
    mean.give("student-02", note=note)
    assert mean.state("student-02") == (None, kept)


def test_an_item_is_not_given_at_a_price_that_was_not_shown(why, rubric):
    why.edit_item(rubric[0].version, Wording(1, rubric[0].comment), "ta-2")
    with pytest.raises(HeldoutError, match="changed or removed a rubric item"):
        why.give(items=rubric[:1])
    assert why.state() == (None, "")


def test_editing_an_item_of_the_open_answer_is_no_conflict(why, rubric):
    why.give(items=rubric[:1])
    seen = why.see("student-01")
    why.edit_item(rubric[0].version, Wording(2, "Sees it."), "ta-1")
    why.give(seen, items=why.rubric())
    assert why.mark().manual == 3


def test_the_same_item_is_not_added_twice(why, rubric):
    for _ in range(2):
        why.add_item(Wording(2, "Extra. "))
    assert [item.comment for item in why.rubric()[2:]] == ["Extra."]


def test_nbgrader_can_remove_a_submission_with_a_comment_on_a_test(gradebook, mean):
    mean.give("student-02", note="Near.")
    gradebook.remove_submission(NAME, "student-02")
    assert mean.own("student-02").stored is None


@pytest.mark.parametrize("score", [-0.5, 4.01, float("nan"), float("inf")])
def test_a_score_out_of_range_is_refused(why, score):
    with pytest.raises(HeldoutError, match="from 0 to 4"):
        why.give(score=score)
    assert why.mark().manual is None


def test_a_change_in_formgrader_is_a_conflict_and_a_group_is_saved_whole(gradebook, why):
    seen = why.see("student-01", "student-02")
    in_formgrader(gradebook, "student-02", score=1)
    with pytest.raises(Conflict) as conflict:
        why.give(seen, score=3)
    assert [one.marks.student for one in conflict.value.refused] == ["student-02"]
    assert why.mark().manual is None

    why.give("student-02", score=3)
    history = read_history(why.book, why.own("student-02").marks)
    assert [(e.who, e.old_score, e.new_score) for e in history] == [("ta-1", 1, 3), ("", None, 1)]


def test_saving_the_same_again_changes_nothing(why):
    seen = why.see("student-01")
    assert why.give(seen, score=3) == ["student-01"]
    assert why.give(seen, score=3) == []


def test_a_rubric_edit_reaches_all_but_what_people_set_themselves(gradebook, why, rubric):
    students = ["student-01", "student-02", "student-03", "student-04"]
    why.give(why.see(*students[:3]), items=rubric, note="Also.")
    why.give("student-04", items=rubric[1:])
    in_formgrader(gradebook, "student-02", score=0.5)
    in_formgrader(gradebook, "student-03", comment="Mine.")

    why.edit_item(rubric[0].version, Wording(2, "Sees\nit."), "ta-2")

    assert list(map(why.state, students)) == [
        (3, "(+2) Sees it.\n(+1) Gives an example.\nAlso."),
        (0.5, "(+2) Sees it.\n(+1) Gives an example.\nAlso."),
        (3, "Mine."),
        (1, "(+1) Gives an example."),
    ]
    with pytest.raises(HeldoutError, match="changed this rubric item"):
        why.edit_item(rubric[0].version, Wording(1, "Late."), "ta-1")


def test_a_typed_score_stays_even_where_it_equals_the_sum(gradebook, why, rubric):
    why.give("student-01", items=rubric[:1], score=3)
    why.give("student-02", items=rubric[:1])
    why.give("student-03", items=rubric[:1])
    in_formgrader(gradebook, "student-03", score=2)
    for points in (2, 4):
        why.edit_item(why.rubric()[0].version, Wording(points, "Repriced."), "ta-1")
    assert [why.mark(f"student-0{n}").manual for n in (1, 2, 3)] == [3, 4, 2]
    assert [why.mark(f"student-0{n}").typed_score for n in (1, 2, 3)] == [3, None, 2]


def test_removing_an_answers_only_item_leaves_it_to_mark_again(gradebook, why, rubric):
    why.give(items=rubric[:1])
    for item in rubric:
        why.edit_item(item.version, None, "ta-1")
    assert why.state() == (None, "")
    assert gradebook.find_grade("why", "hw", NAME, "student-01").needs_manual_grade
    with pytest.raises(HeldoutError, match="removed"):
        why.give(items=rubric[:1])
    why.start_rubric(POINTS)
    assert not why.rubric()


def test_items_add_up_within_the_points(why, rubric):
    why.add_item(Wording(2, "Extra."))
    why.add_item(Wording(-4, "Off topic."))
    *gains, loss = why.rubric()
    why.give("student-01", items=gains)
    why.give("student-02", items=[gains[0], loss])
    assert (why.mark("student-01").manual, why.mark("student-02").manual) == (4, 0)
    with pytest.raises(HeldoutError, match="-4 to 4"):
        why.add_item(Wording(5, "Too much."))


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
def test_a_faulty_starting_rubric_is_explained_and_not_stored(why, course, text, cause):
    (course.graders / NAME / "rubrics.toml").write_text(text)
    with pytest.raises(HeldoutError, match=rf"rubrics\.toml.*{cause}"):
        why.start_rubric(POINTS)
    assert not why.rubric()


def test_any_comment_comes_back_as_it_was_typed(why, course, rubric):
    lines = st.sampled_from([item.line for item in rubric]) | st.text("a'%;:<é😀 ", max_size=5)

    @settings(derandomize=True, deadline=None, max_examples=30, suppress_health_check=HealthCheck)
    @given(st.lists(lines, max_size=4).map("\n".join), st.sets(st.sampled_from(rubric)))
    def check(note, items):
        why.give(items=items, note=note)
        with closing(sqlite3.connect(course.database_file)) as other:
            (stored,) = other.execute("SELECT max(manual_comment) FROM comment").fetchone()
        assert ((stored or ""), why.mark().note) == (why.mark().comment, note.strip())

    check()
