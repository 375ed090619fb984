from datetime import UTC, datetime

from bs4 import BeautifulSoup
from msgspec.structs import replace
from support.browsing import HOSTILE_HTML, SCRIPT
from support.building import answer, markdown, notebook, test_cell, written

from heldout.model.marks import Lateness, Mark, Marks
from heldout.model.results import Check, Exercise, Hint, NotebookResult, Outcome
from heldout.reports.report import render_report

WRONG = Check("Takes the `mean`.", Outcome.FAILED, 1, "That is the sum.", "mean([1, 2])", "3")
CRASH = Check("Ties", Outcome.ERROR, message="It raised.", traceback="Cell In[2], line 1\nKeyError")
RESULT = NotebookResult(
    "hw",
    exercises=(
        Exercise("ex1", "Small loss", 10, 8, Outcome.ERROR, checks=(CRASH,)),
        Exercise(
            "ex2",
            "Big loss",
            10,
            2,
            Outcome.FAILED,
            False,
            (WRONG,),
            (Hint("m", "Divide."),),
            "",
            (0,),
        ),
        Exercise("why", "Explain", 5, None, None, manual=True),
    ),
    repairs=("A test cell was restored.",),
    notebook=notebook(
        answer("ex2_answer", "def mean(values):\n    return sum(values)"),
        test_cell("ex2", "assert mean([1]) == 1", 10),
        written("why", "Because *k* is small.", 5),
    ),
)


def marks(result=RESULT, lateness=None, **changes):
    rows = [Mark("hw", item.grade_id, item.points, item.score) for item in result.exercises]
    rows = [replace(row, **changes.get(row.grade_id, {})) for row in rows]
    return Marks("student-01", "week1", tuple(rows), lateness=lateness or Lateness())


REFUSED = replace(marks(), refusals={"hw": "hw.ipynb is a PDF."})


def page(result=RESULT, given=None):
    return BeautifulSoup(render_report(result, given or marks(result)), "html.parser")


def text(node):
    return " ".join(node.get_text().split())


def test_what_waits_is_never_a_zero():
    report = page()
    assert text(report.select_one(".total")) == "10 / 20 marked so far"
    assert "1 answer, worth 5 of the 25 points" in text(report.header)
    assert text(report.select_one("#exercise-3 summary")) == "… Explain waiting to be marked ? / 5"


def test_nothing_marked_shows_no_number():
    result = replace(RESULT, exercises=RESULT.exercises[2:])
    assert text(page(result).select_one(".total")) == "Not marked yet"


def test_the_biggest_loss_comes_first_with_its_hint():
    first, second = page().select(".first li")
    assert text(first) == "Big loss 8 to gain Divide."
    assert text(second) == "Small loss 2 to gain It raised."


def test_a_cause_comes_before_what_builds_on_it_and_blanks_by_what_they_are_worth():
    small, big, _ = RESULT.exercises
    blank = Exercise("why", "Explain", 5, 0, Outcome.NOT_ATTEMPTED, manual=True)

    def order(*exercises):
        result = replace(RESULT, exercises=exercises)
        html = render_report(result, marks(why={"auto": 0}))
        return [text(link) for link in BeautifulSoup(html, "html.parser").select(".first li a")]

    assert order(small, big, blank) == ["Big loss", "1 exercise not attempted", "Small loss"]
    assert order(small, replace(big, builds_on=(small.title,))) == ["Small loss", "Big loss"]


def test_an_exercise_shows_the_call_the_result_and_the_way_to_the_code():
    report = page()
    exercise = report.select_one("#exercise-2")
    assert [text(item) for item in exercise.select("dd")] == ["mean([1, 2])", "3"]
    assert exercise.code.string == "mean"
    assert "return sum(values)" in text(report.select_one(exercise.a["href"]))
    assert "Cell In[2], line 1" in text(report.select_one("#exercise-1"))
    assert "A test cell was restored." in text(report)


def test_overrides_comments_and_lateness_are_explained():
    due, handed_in = datetime(2027, 3, 5, tzinfo=UTC), datetime(2027, 3, 6, 9, 30, tzinfo=UTC)
    late = Lateness(2, 0.2, due=due, handed_in=handed_in)
    given = marks(lateness=late, ex2={"manual": 7, "comment": "Close."}, why={"manual": 5})
    report = page(given=given)
    assert text(report.select_one(".total")) == "16 / 25"
    assert "2 days late costs 20%, so 4 of your 20 points" in text(report.header)
    assert "2027-03-05 00:00:00 UTC, and handed in at 2027-03-06 09:30:00 UTC" in text(
        report.header
    )
    exercise = text(report.select_one("#exercise-2"))
    assert "Your mark is 7; the checks alone gave 2" in exercise
    assert "Close." in exercise


def test_a_grader_error_is_not_the_students_loss():
    broken = Exercise("ex1", "Broken", 10, None, Outcome.GRADER_ERROR)
    report = page(replace(RESULT, exercises=(broken,)))
    assert "fault, which is not yours" in text(report)
    assert not report.select(".first")


def test_a_blank_notebook_suggests_the_wrong_copy():
    blank = Exercise("ex1", "First", 10, 0, Outcome.NOT_ATTEMPTED)
    assert "wrong copy" in text(page(replace(RESULT, exercises=(blank,))).select_one(".first"))


def test_not_graded_gives_the_reason_and_no_score():
    report = page(NotebookResult("hw", not_graded="hw.ipynb is a PDF."), REFUSED)
    assert text(report.select_one(".total")) == "Not graded"
    assert "hw.ipynb is a PDF." in text(report)
    assert not report.select(".exercise")


def test_another_notebook_that_was_not_graded_is_named():
    rows = (*marks().marks, Mark("extra", "ex1", 50))
    given = replace(marks(), marks=rows, refusals={"extra": "It is missing."})
    header = text(page(given=given).header)
    assert "extra was not graded It is missing." in header
    assert "1 answer, worth 5 of the 75 points" in header
    assert "10 of its 25 points so far" in header


def test_in_a_browser_it_is_styled_inert_offline_and_fits_a_phone(tab, tmp_path):
    hostile = HOSTILE_HTML + "\x1b[31m" + "wide" * 200
    remote = '<img src="http://127.0.0.1:9/a.png"><link rel=stylesheet href="//127.0.0.1:9/a.css">'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="9"><script>{SCRIPT}</script></svg>'
    shown = [{"text/html": hostile + remote}, {"image/svg+xml": svg}, {"text/javascript": SCRIPT}]
    outputs = [{"output_type": "display_data", "data": data} for data in shown]
    check = Check(hostile, Outcome.ERROR, 1, hostile, hostile, hostile, hostile)
    result = NotebookResult(
        "hw",
        exercises=(Exercise("ex1", hostile, 1, 0, Outcome.ERROR, checks=(check,)),),
        repairs=(hostile,),
        notebook=notebook(markdown(hostile + remote), answer("a", hostile) | {"outputs": outputs}),
    )
    html = render_report(result, replace(marks(result, ex1={"comment": hostile}), name=hostile))
    (tmp_path / "hw.html").write_text(html, encoding="utf-8")

    phone = tab(viewport={"width": 360, "height": 700})
    phone.goto((tmp_path / "hw.html").as_uri())

    assert "\x1b" not in html
    assert phone.title() == "week1: your report"
    assert phone.requests == [phone.url]
    assert phone.locator("script, iframe, link, [onerror], [onload]").count() == 0
    assert phone.evaluate("document.querySelector('img[src]').naturalWidth") == 9
    assert phone.evaluate("getComputedStyle(document.body).margin") == "0px"
    assert phone.evaluate("document.documentElement.scrollWidth") == 360


def test_a_formgrader_comment_on_an_answer_cell_is_shown():
    report = page(given=replace(marks(), cell_comments={"hw": {"ex2_answer": "Tidy."}}))
    assert text(report.select_one(".comment")) == "Comment from staff on ex2_answer Tidy."
    assert "def mean" in text(report.select_one(report.select_one(".comment a")["href"]))


def test_a_notebook_that_staff_marked_in_the_graders_place_shows_its_marks():
    given = marks(ex1={"manual": 1}, ex2={"manual": 2}, why={"manual": 3})
    report = page(NotebookResult("hw", not_graded="hw.ipynb is a PDF."), given)
    assert text(report.select_one(".total")) == "6 / 25"
    assert len(report.select(".exercise")) == 3
