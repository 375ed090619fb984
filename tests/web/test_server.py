import asyncio
import shutil
import socket
import sqlite3
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from support.building import heldout, submit
from support.reviewed_course import BODIES, NAME, lesson
from support.reviewing import Client, Server

from heldout.commands.review import run
from heldout.course.feedback import stale_reports
from heldout.course.status import read_status
from heldout.course.sweeper import Sweeper
from heldout.model.errors import HeldoutError, UsageError

HOME = f"assignments/{NAME}/"


@pytest.fixture(scope="module")
def client(server):
    return Client(server)


def text(node):
    return " ".join(node.get_text(" ").split())


def student_page(client, student):
    rows = client.page(HOME + "students").select("#found a")
    return client.page(next(row["href"] for row in rows if student in row.text))


def test_the_overview_names_the_mistakes_and_what_needs_a_person(client):
    page = client.page(HOME)
    assert text(page.select_one(".tiles .card")) == "Graded 0 of 5 4 not fully marked, 1 not graded"
    assert "2 You did not divide by the count." in text(page)
    queue = text(page.select_one("#queue"))
    assert "Not graded: 1 student-05" in queue
    assert "Repaired: 1 student-03" in queue


def test_not_graded_is_not_a_score(client):
    rows = client.page(HOME + "students?show=Not+graded").select("#found tr")
    assert [text(row.select_one(".figure")) for row in rows] == ["Not graded"]


def test_every_link_leads_somewhere_under_the_prefix(client, server):
    seen, waiting = set(), [urlsplit(server.base).path]
    while waiting:
        if (address := waiting.pop()) not in seen:
            seen.add(address)
            assert address.startswith("/user/ta/review/")
            links = client.page(address).select("a[href^='/'], iframe")
            waiting += [link.get("href") or link["src"] for link in links]
    assert any("week2/groups" in address for address in seen)
    assert sum("/report?" in address for address in seen) == 5


def test_names_are_hidden_until_asked_for(server):
    client = Client(server)
    pages = [HOME + "mark", HOME + "groups"]
    assert not any("student-0" in client.get(page).text for page in pages)
    client.post("preferences", names="shown")
    assert all("student-0" in client.get(page).text for page in pages)


def test_two_people_are_given_different_answers(server):
    pages = [Client(server, who).page(HOME + "mark?exercise=hw/how") for who in ("ta-8", "ta-9")]
    first, second = (page.select_one("[name=seen]")["value"] for page in pages)
    assert first != second


def test_a_write_needs_the_key_of_a_page_as_well_as_the_cookie(server):
    client = Client(server)
    form = client.page(HOME + "mark").select_one("#marking")
    del client.session.headers["X-Heldout-Write"]
    assert client.save(form, score=1).status_code == 403
    assert "No mark has been changed" in text(student_page(client, "student-01"))


@pytest.mark.parametrize(
    ("values", "status", "message"),
    [
        ({"score": 4.5}, 400, "from 0 to 4"),
        ({"score": "many"}, 400, "score"),
        ({"items": [999]}, 400, "removed"),
        ({"note": "x" * 20_000}, 400, "10,000"),
        ({"note": "x" * 4_000_001}, 413, "4,000,000"),
    ],
    ids=["range", "kind", "item", "comment", "body"],
)
def test_a_bad_mark_is_refused_with_its_reason(client, values, status, message):
    response = client.save(client.page(HOME + "mark").select_one("#marking"), **values)
    assert response.status_code == status
    assert message in response.text


@pytest.mark.parametrize(
    "path", ["x", "assignments/x/", HOME + "mark?exercise=hw/x", HOME + "students/x"]
)
def test_an_unknown_address_is_not_found(client, path):
    assert client.get(path).status_code == 404


def test_a_bad_prefix_or_a_taken_port_is_explained(root, monkeypatch):
    monkeypatch.chdir(root)
    with pytest.raises(UsageError, match="--prefix"):
        run(None, "/a b?")
    with socket.create_server(("127.0.0.1", 0)) as own, pytest.raises(HeldoutError, match="--port"):
        run(own.getsockname()[1], "")


def test_marks_survive_a_kill_and_reports_catch_up(root, course, gradebook, book):
    reports = {path: path.read_bytes() for path in root.glob("feedback/*/*/hw.html")}
    with Server(root) as first:
        client = Client(first)
        form = client.page(HOME + "groups").select_one("#group")
        assert client.save(form, score=3, note="Nearly.").ok
        first.kill()
    # As if the kill had come before any was rewritten.
    for path, content in reports.items():
        path.write_bytes(content)
    status = read_status(course, book, NAME)
    assert [marks.student for marks in status.scored if marks.earned == 3] == [
        "student-02",
        "student-03",
    ]

    with Server(root) as second:
        for _ in range(600):
            if not stale_reports(course, status):
                break
            time.sleep(0.1)
        assert "Nearly." in (root / "feedback/student-02/week1/hw.html").read_text("utf-8")

        gradebook.find_comment("why", "hw", NAME, "student-01").manual_comment = "In Formgrader."
        gradebook.db.commit()
        assert second.stop() == 0
    assert "In Formgrader." in (root / "feedback/student-01/week1/hw.html").read_text("utf-8")


def test_a_resubmission_is_seen_without_a_restart(root):
    with Server(root) as server:
        client = Client(server)
        assert client.save(student_page(client, "student-01").find(id="hw/why").form, score=4).ok
        old_form = student_page(client, "student-01").find(id="hw/why").form
        work = lesson(BODIES["student-01"], "A new reason.", "With a histogram.")
        submit(root, "student-01", NAME, {"hw.ipynb": work})
        heldout(root, "grade", NAME, "--student", "student-01")

        assert "answer has changed" in client.save(old_form, score=2).text
        assert "Flagged: 1 student-01" in text(client.page(HOME))
        form = student_page(client, "student-01").find(id="hw/why").form
        handle = form.select_one("[name=seen]")["value"].split()[0]
        assert "A new reason." in text(client.page(f"{HOME}mark?exercise=hw/why&answer={handle}"))
        assert client.save(form, score=4).ok
        assert "Flagged" not in text(client.page(HOME))
        assert "confirmed" in text(student_page(client, "student-01").select_one("#history"))


def test_an_edited_due_date_and_a_formgrader_comment_reach_the_reports(
    root, course, book, monkeypatch
):
    monkeypatch.chdir(root)
    report = root / "feedback/student-01/week1/hw.html"
    sweeper = Sweeper(course, book, print)
    asyncio.run(sweeper.sweep())

    (root / "submitted/student-01/week1/timestamp.txt").write_text("2027-03-06 12:00 UTC")
    with (root / "nbgrader_config.py").open("a") as config:
        config.write('c.Heldout.due_dates = {"week1": "2027-03-05 23:59"}\n')
        config.write('c.Heldout.timezone = "UTC"\nc.Heldout.late_percent_per_day = 10\n')
    asyncio.run(sweeper.sweep())
    assert "1 day late costs 10%" in report.read_text("utf-8")

    with closing(sqlite3.connect(root / "gradebook.db")) as other, other:
        other.execute("UPDATE comment SET manual_comment = 'From elsewhere.'")
    asyncio.run(sweeper.sweep())
    assert "From elsewhere." in report.read_text("utf-8")


def test_a_report_that_cannot_be_written_is_told_and_tried_again(root, course, book, monkeypatch):
    monkeypatch.chdir(root)
    shutil.rmtree(root / "feedback")
    (root / "feedback").mkdir()
    (root / "feedback/student-02").write_text("in the way")
    sweeper = Sweeper(course, book, print)
    asyncio.run(sweeper.sweep())
    assert "student-02" in sweeper.problem
    assert len(list(root.glob("feedback/*/*/hw.html"))) == 4

    (root / "feedback/student-02").unlink()
    asyncio.run(sweeper.sweep())
    assert not sweeper.problem
    assert len(list(root.glob("feedback/*/*/hw.html"))) == 5
