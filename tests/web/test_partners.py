"""Students naming their partners, and handing in for each other."""

from datetime import UTC, datetime, timedelta

import pytest
from support.serving import (
    RIGHT,
    SQUARES,
    Served,
    build_course,
    command,
    eventually,
    in_hours,
    saved,
)

from heldout.course.partners import Partnering
from heldout.course.publish import read_offers
from heldout.course.settings import load_course
from heldout.gradebook.access import write_published
from heldout.gradebook.teams import read_teams
from heldout.model.errors import UsageError

SIZES = 'c.Heldout.group_sizes = {"hw": 3}\n'
DUE = datetime(2027, 3, 5, 12, tzinfo=UTC)


class Class:
    def __init__(self, course, book):
        self.course, self.book, self.now = course, book, DUE

    def sees(self, student):
        (offer,) = read_offers(self.course, self.book, student, self.now, "hw")
        return Partnering(self.book, offer)

    def does(self, student, action, *names):
        """Gives the refusal, if any. What is confirmed or ended is the last that they see."""
        try:
            with self.book.transaction():
                own = self.sees(student)
                seen = names or own.version([*own.teams, *own.proposals][-1])
                getattr(own, action)(seen)
        except UsageError as refusal:
            return str(refusal)

    @property
    def groups(self):
        return [team.members for team in read_teams(self.book, "hw").all if team.members]


@pytest.fixture
def students(tmp_path):
    (tmp_path / "source/hw").mkdir(parents=True)
    (tmp_path / "source/hw/hw.ipynb").write_text("{}")
    due = f'c.Heldout.due_dates = {{"hw": "{DUE:%Y-%m-%d %H:%M} UTC"}}'
    (tmp_path / "nbgrader_config.py").write_text(f"c = get_config()\n{SIZES}{due}")
    rows = "".join(f"{who},{who}@example.org,\n" for who in "abcde")
    (tmp_path / "roster.csv").write_text(f"id,email,team\n{rows}")
    command(tmp_path, "collect", "hw", "--roster", "roster.csv", "--groups", "team")
    course = load_course(tmp_path)
    with course.open_gradebook() as book:
        with book.transaction():
            write_published(book, "hw", has_marks=False)
        yield Class(course, book)


def test_a_group_counts_once_each_partner_has_confirmed(students):
    assert not students.does("a", "propose", "B@example.org", "c")
    for student in "abb":
        assert not students.does(student, "confirm") and not students.groups
    assert not students.does("c", "confirm")
    assert students.groups == [["a", "b", "c"]]
    assert "in a group already" in students.does("d", "propose", "a")
    assert not students.does("b", "end") and not students.groups


def test_two_who_name_each_other_are_a_group(students):
    assert not students.does("a", "propose", "b") and not students.does("b", "propose", "a")
    assert students.groups == [["a", "b"]]


def test_nobody_confirms_two_groups_or_one_that_they_did_not_see(students):
    students.does("a", "propose", "c")
    seen = students.sees("c").version(students.sees("c").proposals[0])
    students.does("a", "end")
    students.does("a", "propose", "c", "e")
    with pytest.raises(UsageError, match="Reload"), students.book.transaction():
        students.sees("c").confirm(seen)
    students.does("c", "confirm")
    students.does("b", "propose", "c")
    assert "another group" in students.does("c", "confirm")
    assert "another group" in students.does("a", "propose", "d")


@pytest.mark.parametrize(
    ("names", "words"),
    [(["b", "c", "d"], "at most 2"), (["a"], "That is you"), (["nobody"], "no student called")],
)
def test_a_slip_in_the_names_is_told(students, names, words):
    assert words in students.does("a", "propose", *names)


def test_groups_are_fixed_by_a_hand_in_or_the_deadline(students):
    students.does("a", "propose", "b")
    students.does("b", "confirm")
    (students.course.submitted / "a/hw").mkdir(parents=True)
    assert "Only your instructor" in students.does("a", "end")
    students.does("c", "propose", "d")
    students.now += timedelta(minutes=1)
    assert "Ask your instructor" in students.does("d", "confirm")
    assert "Ask your instructor" in students.does("e", "propose", "c")
    assert students.groups == [["a", "b"]]


@pytest.mark.system
def test_from_naming_a_partner_to_each_members_mark(tmp_path, tab):
    def set_due(hours):
        with (root / "nbgrader_config.py").open("a") as file:
            file.write(f'\nc.Heldout.due_dates = {{"hw": "{in_hours(hours)}"}}')

    def press(page, label):
        with page.expect_navigation():
            page.get_by_role("button", name=label).click()

    root = build_course(tmp_path, ["hw"], f"{SIZES}c.Heldout.late_percent_per_day = 10")
    set_due(24)
    command(root, "publish", "hw")
    with Served(root, "--jobs", "1") as server:
        server.invite(["student-1", "student-2", "student-3"], "--staff", "ta-1")
        pages = tab(), tab()
        for page, who in zip(pages, ["student-1", "student-2"], strict=True):
            page.goto(server.links[who])
            page.goto(f"{server.base}my/hw/")
        pages[0].get_by_label("Partner 1").fill("student-9")
        pages[0].get_by_role("button", name="Ask them").click()
        pages[0].get_by_text("no student called 'student-9'").wait_for()
        pages[0].get_by_label("Partner 1").fill("student-2")
        press(pages[0], "Ask them")
        pages[1].reload()
        press(pages[1], "Confirm")
        assert "You work with student-1" in pages[1].inner_text("#partners")

        first, second, other, ta = map(server.person, server.links)
        assert "It counts for student-1 too" in second.hand_in(saved(SQUARES, essay=""))
        first.hand_in(saved(RIGHT, essay=""))
        assert [folder.name for folder in (root / "submitted").iterdir()] == ["student-1"]
        assert len(second.page("my/hw/").select("[href*=attempts]")) == 2
        assert "Not handed in" in other.text("my/hw/")

        # An extension is one member's own, so using it would cost the other.
        command(root, "extend", "hw", "student-2", "--days", 3)
        set_due(-12)
        (root / "submitted/student-1/hw/timestamp.txt").write_text(in_hours(-24))
        eventually(lambda: "Was due" in first.text("my/hw/"))
        assert "be late for a partner" in second.hand_in(saved())
        eventually(lambda: (root / "feedback/student-2/hw/hw.html").exists())
        eventually(lambda: "Graded 2 of 3" in ta.text("assignments/hw/"))
        assert command(root, "publish", "hw", "--marks", "--force")[0] == 0
        assert first.get("my/hw/report?notebook=hw").status_code == 404
        command(root, "extend", "hw", "student-2", "--days", 0)

        link = ta.page("assignments/hw/teams").select(".team a")[0]["href"]
        form = ta.page(link).select_one("#adjustment form")
        hidden = {field["name"]: field["value"] for field in form.select("[type=hidden]")}
        assert ta.post(form["action"], **hidden, points=-2, reason="Came once.").ok
        for address in ("my/hw/", "my/hw/report?notebook=hw"):
            assert "3 / 8" in first.text(address) and "Came once." in first.text(address)
            assert "5 / 8" in second.text(address) and "Came once." not in second.text(address)
        assert other.get("my/hw/report?notebook=hw").status_code == 404
