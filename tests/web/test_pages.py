"""What the pages say, and where their links lead."""

import re
from textwrap import dedent

import pytest
from bs4 import BeautifulSoup
from support.building import heldout, submit, write_notebook
from support.lms import run
from support.readers import text
from support.reviewed_course import GRADERS, NAME, lesson
from support.reviewing import Client, Server, decision

from heldout.course.status import ClassStatus, StudentStatus
from heldout.model.marks import Mark, Marks
from heldout.model.people import Person

HOME = f"assignments/{NAME}/"
MISTAKES = "".join(
    f'''
        @mistake(of="mean")
        def adds_{n}(values):
            """You added {n}."""
            return sum(values) / len(values) + {n}
    '''
    for n in range(1, 7)
)


@pytest.fixture
def client(root):
    with Server(root) as server:
        yield Client(server)


def listed(client, link):
    return [text(row.td) for row in client.page(link["href"]).select("#found tr")]


def student_page(client, student):
    links = client.page(HOME + "students").select("#found a")
    return client.page(next(link["href"] for link in links if link.text == student))


def form_of(client, student, grade_id):
    return student_page(client, student).find(id=f"hw/{grade_id}").form


def ticked(page):
    return [text(box.parent.a) for box in page.select("[name=seen][checked]")]


def test_every_figure_opens_the_students_behind_it(root, client):
    write_notebook(root / "graders/week1/mistakes.py", dedent(GRADERS["mistakes.py"] + MISTAKES))
    for n in range(1, 7):
        work = lesson(f"return sum(values) / len(values) + {n}", "Why.", "How.")
        submit(root, f"student-1{n}", NAME, {"hw.ipynb": work})
    # The mistake of two others, but in another group, since the visible check fails too.
    work = lesson("return sum(values) if values[1:] else -1", "Why.", "How.")
    submit(root, "student-17", NAME, {"hw.ipynb": work})
    heldout(root, "grade", NAME, "--jobs", 1)
    for grade_id in ("why", "how"):
        assert client.save(form_of(client, "student-01", grade_id), score=2).ok

    page = client.page(HOME)
    mistakes = page.select("#mistakes a")
    assert len(mistakes) == 8
    assert sum("never uses the value" in link.text for link in mistakes) == 1
    assert listed(client, mistakes[0]) == ["student-02", "student-03", "student-17"]
    graded, everyone, unmarked, ungraded, median, left, urgent = page.select(".tiles a")
    bars = page.select(".histogram a")
    for link in [graded, everyone, unmarked, ungraded, urgent, *bars, *mistakes]:
        assert len(listed(client, link)) == int(re.search(r"\d+", link.text)[0]) > 0
    assert [listed(client, link) for link in (graded, bars[-1])] == [["student-01"]] * 2
    assert (left.text, listed(client, left)) == ("20", listed(client, unmarked))
    assert listed(client, median)[-1] == "student-01"
    mean, full, waiting, _ = page.select("#exercises td a[href*='/students']")
    assert len(listed(client, mean)) == 11
    assert (full.text, listed(client, full)) == ("9%", ["student-01"])
    assert (text(waiting), len(listed(client, waiting))) == ("10 to mark", 10)


def test_the_median_counts_no_unmarked_answer_as_0():
    def student(name, written):
        marks = Marks(name, "hw", (Mark("hw", "a", 4, 3), Mark("hw", "b", 6, manual=written)))
        return StudentStatus(marks, Person())

    def median(*written):
        students = {str(n): student(str(n), score) for n, score in enumerate(written)}
        status = ClassStatus("hw", students, None, "")
        return status.median, status.comparable[0].points

    assert median(6, 6, None) == median(6, None, None) == (3, 4)
    assert median(6, 6, 1) == (9, 10)


def test_students_and_exercises_sort_by_score(client):
    for number in (1, 2, 3, 4):
        client.save(form_of(client, f"student-0{number}", "how"), score=number / 2)
    lowest = client.page(HOME + "students").select_one("th a")
    assert [name[-1] for name in listed(client, lowest)] == list("23415")
    highest = client.page(lowest["href"]).select_one("th a")
    assert [name[-1] for name in listed(client, highest)] == list("14325")
    titles = client.page(HOME + "?sort=highest").select("#exercises td:first-child > :first-child")
    assert list(map(text, titles)) == ["How would you check?", "The mean", "Why the median?"]


def test_an_address_shows_one_answer_or_group_or_sends_on(client):
    for page, name in (
        ("mark", "answer"),
        ("mark?exercise=hw/why&after=0", "answer"),
        ("groups", "group"),
    ):
        assert re.search(rf"\?exercise=hw/\w+&{name}=\w+$", client.get(HOME + page).url)
    assert client.get(HOME + "groups?exercise=hw/mean&group=gone").status_code == 404


def test_a_private_override_is_not_the_groups(client):
    client.post("preferences", names="shown")
    client.save(form_of(client, "student-02", "mean"), score=3, note="As we agreed.")
    page = client.page(HOME + "groups")
    assert (ticked(page), page.textarea.text) == (["student-03"], "")
    assert "1 dealt with" in text(page.select_one(".inner"))

    client.save(page.select_one("#group"), score=1, note="Divide.")
    page = client.page(HOME + "groups")
    assert (ticked(page), page.textarea.text) == (["student-03"], "Divide.")
    assert text(page.select_one(".inner .good")) == "dealt with"
    assert form_of(client, "student-02", "mean").textarea.text == "As we agreed."


def test_a_comment_without_a_score_is_not_called_a_mark(client):
    said = client.save(client.page(HOME + "mark").select_one("#marking"), note="Hm.").json()
    assert said == {"message": "Saved. Still no score for 1 answer.", "stay": True}


def test_a_submissions_marks_are_saved_whole_or_not_at_all(client):
    forms = student_page(client, "student-05").select(".line form")

    def save(*scores):
        made = [decision(form, score=score) for form, score in zip(forms, scores, strict=True)]
        return client.post(forms[0]["action"], decisions=made)

    assert "for how must be from 0 to 2" in save(4, 3, 3).text
    assert "No mark has been changed" in text(student_page(client, "student-05"))
    assert save(4, 3, 1).json()["message"] == "Saved 3 marks."
    assert text(student_page(client, "student-05").select_one(".sum")) == "8 / 10"


def test_an_extension_a_regrade_and_the_two_times_are_told(root, client):
    with (root / "nbgrader_config.py").open("a") as config:
        config.write('c.Heldout.due_dates = {"week1": "2027-03-05 23:59"}\n')
        config.write('c.Heldout.timezone = "Europe/Paris"\nc.Heldout.late_percent_per_day = 10\n')
    submit(root, "student-02", NAME, {"timestamp.txt": "2027-03-08 12:00 UTC"})
    assert run(root, "extend", NAME, "student-02", "--days", 2)[0] == 0
    lax = dedent(GRADERS["test_mean.py"]).replace("[1, 2, 9]", "[9]")
    write_notebook(root / "graders/week1/test_mean.py", lax)
    heldout(root, "grade", NAME, "--jobs", 1)

    page = student_page(client, "student-02")
    report = BeautifulSoup((root / "feedback/student-02/week1/hw.html").read_bytes(), "html.parser")
    for shown in (text(page), text(report.header)):
        assert "moved from 2027-03-05 23:59:00 CET to 2027-03-07 23:59:00 CET" in shown
        assert "due at 2027-03-07 23:59:00 CET, and handed in at 2027-03-08 13:00:00 CET" in shown
        assert "The automatic score for “The mean” went from 0 to 4." in shown
    regrade, extension = map(text, page.select("#history .row"))
    assert "regrade" in regrade and "An extension of 2 days was granted." in extension
    assert "No mark has been changed" in text(student_page(client, "student-01"))
