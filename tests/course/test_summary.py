from heldout.commands.grade import summarize
from heldout.course.status import ClassStatus, StudentStatus
from heldout.model.marks import Lateness, Mark, Marks
from heldout.model.people import Person
from heldout.model.results import NotebookResult, Result


def said(capsys, marks, results=()):
    results = {result.student: result for result in results}
    students = {m.student: StudentStatus(m, Person(), result=results.get(m.student)) for m in marks}
    return summarize(ClassStatus("hw", students, None, "")), capsys.readouterr().out


def test_a_thousand_students_fit_on_a_screen_or_two(capsys):
    marks = [Marks(f"s{n}", "hw", (Mark("hw", "ex1", 10, n % 11),)) for n in range(990)]
    marks += [
        Marks(f"x{n}", "hw", (Mark("hw", "ex1", 10),), refusals={"hw": "It is empty."})
        for n in range(10)
    ]
    results = [
        Result(f"s{n}", "hw", (NotebookResult("hw", repairs=(f"Repair {n}.",)),)) for n in range(99)
    ]
    status, text = said(capsys, marks, results)
    assert (status, len(text.splitlines()) < 40) == (1, True)
    assert "90-100%  180" in text
    assert "Repaired: 99 submissions" in text and "and 89 more" in text
    assert all(f"x{n}" in text for n in range(10))


def test_shows_lateness_and_passes_on_no_escapes(capsys):
    full = (Mark("hw", "ex1", 10, 10),)
    marks = [
        Marks("late", "hw", full, lateness=Lateness(2, 0.2)),
        Marks("untimed", "hw", full, lateness=Lateness(unknown=True)),
    ]
    results = [Result("late", "hw", (NotebookResult("hw", repairs=("\x1b[2Jhw.ipynb",)),))]
    status, text = said(capsys, marks, results)
    assert (status, "\x1b" in text) == (0, False)
    assert "8  2 days late (-2)" in text
    assert "untimed: No penalty" in text
