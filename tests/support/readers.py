"""What each reader is told of a student's mark: a total, or None where it waits."""

import csv

from bs4 import BeautifulSoup
from support.courses import gradebook
from support.lms import read_csv, run


def text(node):
    return " ".join(node.get_text(" ").split())


def exported(root):
    """Runs the export, and gives its rows by student."""
    output = root.parent / f"{root.name}.csv"
    status, said = run(root, "export", "hw", "--output", output)
    assert status in (0, 1) and "heldout:" not in said, said
    with output.open(encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def report(root, student):
    html = (root / "feedback" / student / "hw/hw.html").read_text("utf-8")
    return BeautifulSoup(html, "html.parser")


def final(shown):
    """`3.5 / 9` is a final mark. Anything else says that it waits."""
    total, _, points = shown.partition(" / ")
    return float(total) if points.isdecimal() else None


def on_pages(client):
    totals = {}
    for row in client.page("assignments/hw/students").select("#found tr"):
        shown = text(row.select_one(".figure"))
        if row.a:
            assert text(client.page(row.a["href"]).select_one(".sum")) == shown
        totals[text(row.td).split()[-1].strip("()")] = final(shown)
    return totals


def in_nbgrader(root, student):
    with gradebook(root) as book:
        submission = book.find_submission("hw", student)
        total = submission.score - (submission.late_submission_penalty or 0)
        return None if submission.needs_manual_grade else round(total, 9)


def agreed(root, client=None):
    """The totals by student, once every reader is seen to give the same."""
    pages = on_pages(client) if client else None
    rows = exported(root)
    totals = {who: float(row["total"]) if row["total"] else None for who, row in rows.items()}
    assert pages in (None, totals)
    term = root.parent / f"{root.name}-term.csv"
    run(root, "export", "--all", "--output", term)
    assert {row[0]: row[3] for row in read_csv(term)[1:]} == {
        student: row["total"] for student, row in rows.items()
    }
    if client:
        tile = text(client.page("assignments/hw/").select_one(".tiles .card"))
        states = [row["status"] for row in rows.values()]
        assert tile.startswith(f"Graded {states.count('graded')} of {len(rows)}")
        assert all(f"{states.count(one)} {one}" in tile for one in set(states) - {"graded"})
    with gradebook(root) as book:
        stored = [submission.student_id for submission in book.assignment_submissions("hw")]
    for student, total in totals.items():
        assert (total is not None) == (rows[student]["status"] == "graded")
        if student in stored:
            assert final(text(report(root, student).select_one(".total"))) == total
            assert in_nbgrader(root, student) == total
        else:
            assert total is None and not (root / "feedback" / student / "hw").exists()
    return totals
