"""Group work, as the terminal, the pages, the reports, the exports and nbgrader each tell it."""

import shutil

import pytest
from support.building import heldout, submit, write_notebook
from support.courses import GRADER, RIGHT, WRONG, gradebook, grades, mark, small_course, work
from support.lms import read_csv, run, snapshot, write_csv
from support.readers import agreed, exported, in_nbgrader, report, text
from support.reviewing import Client, Server
from support.teams import adjust, decide, set_groups, student_page

POLICY = """
    c.Heldout.timezone = "UTC"
    c.Heldout.due_dates = {"hw": "2027-03-05 12:00"}
    c.Heldout.late_percent_per_day = 10
"""
ON_TIME, TWO_DAYS_LATE = "2027-03-05 11:00:00 UTC", "2027-03-07 11:00:00 UTC"
# a and d have handed in.
GROUPS = {"a": "Red", "b": "Red", "c": "red ", "d": "-", "e": "N/A"}
TOTALS = {"a": 5, "b": 5, "c": 5, "d": 9, "e": None}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = small_course(tmp_path_factory.mktemp("teams") / "course", POLICY)
    for student, code in {"a": WRONG, "d": RIGHT}.items():
        submit(root, student, "hw", {"hw.ipynb": work(code), "timestamp.txt": ON_TIME})
    set_groups(root, GROUPS.items())
    said = heldout(root, "grade", "hw").stdout
    for student in "ad":
        mark(root, student, "essay", 3, f"Well argued by {student}.")
    return root, said


@pytest.fixture
def root(marked, tmp_path):
    return shutil.copytree(marked[0], tmp_path / "course")


@pytest.fixture
def client(root):
    with Server(root) as server:
        yield Client(server)


def test_the_work_is_graded_and_marked_once(marked, root, client):
    assert "ran 2 submissions in" in marked[1] and "had not changed" not in marked[1]
    assert "Waiting for a TA: 2 answers" in marked[1] and "with a" in marked[1]
    assert agreed(root, client) == TOTALS
    assert "2 of 2 marked" in text(client.page("assignments/hw/mark"))
    assert "Group work with a; c." in text(report(root, "b"))
    assert "Well argued by a." in text(report(root, "b"))
    before = snapshot(root)
    assert "nothing has changed in 1 sub" in run(root, "grade", "hw", "--student", "b")[1]
    assert snapshot(root) == before

    # On any member's page, and in nbgrader's gradebook before any command has run.
    assert client.save(student_page(client, "c").find(id="hw/essay").form, score=1).ok
    assert [in_nbgrader(root, student) for student in "abcd"] == [3, 3, 3, 9]
    assert "3 → 1 Well argued by a. ta-1" in text(student_page(client, "b").select_one("#history"))


def test_each_member_has_their_own_deadline(root):
    submit(root, "a", "hw", {"timestamp.txt": TWO_DAYS_LATE})
    assert "partners keep their own deadlines (2)" in run(root, "extend", "hw", "b", "--days", 1)[1]
    assert agreed(root) == TOTALS | {"a": 4, "b": 4.5, "c": 4}
    assert ["Extension" in text(report(root, one)) for one in "abc"] == [False, True, False]
    # The same files, which another member handed in on time.
    submit(root, "c", "hw", {"hw.ipynb": work(WRONG), "timestamp.txt": ON_TIME})
    assert agreed(root) == TOTALS


@pytest.mark.system
def test_an_adjustment_is_one_members_own_and_outlasts_a_regrade(root, client):
    stale = student_page(client, "a")
    assert adjust(client, "a", -1.5, "Missed <b>meetings</b>.").ok
    assert adjust(client, "b", 3, "Did most.").ok
    assert "Reload the page" in adjust(client, "a", 1, page=stale).text
    assert "reason" in adjust(client, "c", 1, " ").text
    assert "from -9 to 9" in adjust(client, "c", -90).text
    assert [in_nbgrader(root, student) for student in "abc"] == [3.5, 8, 5]
    assert agreed(root, client) == TOTALS | {"a": 3.5, "b": 8}
    shown = {student: text(report(root, student)) for student in "abc"}
    assert "1.5 points taken off. Missed <b>meetings</b>." in shown["a"]
    assert "Did most" not in shown["a"] and "Missed" not in shown["b"]
    assert "adjustment" not in shown["c"]

    write_notebook(root / "graders/hw/test_ex1.py", GRADER.replace("-5", "2"))
    heldout(root, "grade", "hw")
    assert agreed(root, client) == TOTALS | {"a": 5.5, "b": 9, "c": 7}
    assert "2 points added (of 3" in text(report(root, "b"))
    assert [exported(root)["b"][column] for column in ("group", "adjustment")] == ["Red", "2"]

    # In another group it has to be looked at again.
    set_groups(root, (GROUPS | {"b": "Blue", "d": "Blue"}).items())
    assert agreed(root, client) == TOTALS | {"a": 5.5, "b": None, "c": 7}
    assert adjust(client, "b", None).ok
    assert agreed(root, client)["b"] == 9


@pytest.mark.system
def test_a_group_that_changes_after_marking(root):
    assert agreed(root) == TOTALS
    said = set_groups(root, (GROUPS | {"c": "", "e": "Red"}).items())[1]
    assert "c is now with nobody, and was with a, b" in said
    assert agreed(root) == TOTALS | {"c": None, "e": 5}
    assert "c" not in grades(root)

    # The work passes to another member, and its marks go with it.
    shutil.copytree(root / "submitted/a", root / "submitted/e")
    set_groups(root, (GROUPS | {"a": "", "e": "Red"}).items())
    assert agreed(root) == {"a": 5, "b": None, "c": None, "d": 9, "e": None}
    assert "ran 1 submission" in heldout(root, "grade", "hw").stdout
    assert agreed(root) == TOTALS | {"e": 5}


def test_work_of_ones_own_as_well_goes_to_a_ta(root, client):
    set_groups(root, (GROUPS | {"d": "Red"}).items())
    assert agreed(root, client) == dict.fromkeys("abcde")
    assert run(root, "grade", "hw")[0] == 1
    assert "a and d are in Red, and handed in different work" in text(
        client.page("assignments/hw/")
    )
    assert "different work" not in text(report(root, "a"))
    stale = client.page("assignments/hw/teams")

    assert decide(client, "take_out", "d").ok
    assert agreed(root, client) == TOTALS
    # Collecting again does not undo what a person decided.
    set_groups(root, (GROUPS | {"d": "Red"}).items())
    assert agreed(root) == TOTALS
    assert "Reload the page" in decide(client, "choose", "a", page=stale).text

    assert decide(client, "put_back", "d").ok and decide(client, "choose", "d").ok
    assert agreed(root, client) == dict.fromkeys("abcd", 9) | {"e": None}
    assert "essay 3 Well argued by a." in text(student_page(client, "a").select_one("#history"))
    submit(root, "a", "hw", {"hw.ipynb": work(WRONG, "Once more.")})
    assert agreed(root, client) == dict.fromkeys("abcde")


@pytest.mark.system
def test_a_person_in_two_groups_goes_to_a_ta(root, client):
    said = set_groups(root, [*(GROUPS | {"d": "Blue"}).items(), ("c", "Blue")])[1]
    assert "c is in more than one group: Blue and Red." in said
    assert agreed(root, client) == TOTALS | {"c": None}
    assert decide(client, "take_out", "c", "Red").ok
    assert agreed(root, client) == TOTALS | {"c": 9}


@pytest.mark.system
def test_the_rest_keep_the_work_when_its_holder_is_taken_out(root, client):
    assert agreed(root) == TOTALS
    assert decide(client, "take_out", "a").ok
    assert agreed(root, client) == TOTALS | {"b": None, "c": None}
    heldout(root, "grade", "hw")
    mark(root, "a", "essay", 0)
    assert agreed(root, client) == TOTALS | {"a": 2}


@pytest.mark.system
def test_the_same_work_marked_twice_over_goes_to_a_ta(root):
    submit(root, "e", "hw", {"hw.ipynb": work(WRONG), "timestamp.txt": ON_TIME})
    heldout(root, "grade", "hw")
    mark(root, "e", "essay", 1)
    assert "marked differently" in set_groups(root, (GROUPS | {"e": "Red"}).items())[1]
    assert agreed(root) == dict.fromkeys("abce") | {"d": 9}


def test_the_exchange_cannot_deliver_a_members_report_to_the_holder(root):
    submit(root, "a", "hw", {"submission_secret.txt": "of-a"})
    agreed(root)
    secrets = [(root / f"feedback/{one}/hw/submission_secret.txt").read_text() for one in "abc"]
    assert secrets[0] == "of-a" and len(set(secrets)) == 3
    with gradebook(root) as book:
        assert book.find_comment("essay", "hw", "hw", "b").comment == "Well argued by a."
        assert book.find_submission("hw", "b").timestamp.day == 5


def test_a_column_of_groups_counts_only_when_it_is_named(root):
    roster = write_csv(root / "tutorials.csv", [("id", "group"), *((one, "A") for one in "abcde")])
    write_notebook(root / "download/d/hw.ipynb", work())
    collect = ["collect", "hw", "download", "--roster", roster]
    assert run(root, *collect)[0] == 0
    status, said = run(root, *collect, "--groups", "team")
    assert (status, 'It has: "id", "group"' in said) == (2, True)
    assert run(root, *collect[:3], "--groups", "group")[0] == 2
    assert agreed(root) == TOTALS


def test_the_terms_table_is_blank_where_there_is_no_mark(root):
    shutil.copytree(root / "source/hw", root / "source/=hw2")
    submit(root, "e", "=hw2", {"hw.ipynb": work()})
    status, said = run(root, "export", "--all", "--output", "term.csv")
    assert read_csv(root / "term.csv") == [
        ["student", "name", "email", "'=hw2", "hw"],
        *([student, "", "", "", str(total or "")] for student, total in TOTALS.items()),
    ]
    assert (status, "Left blank in =hw2, not graded (1):\n  e\n" in said) == (1, True)
    for wrong in (["hw", "--all"], [], ["--all", "--to", "canvas"]):
        assert run(root, "export", *wrong, "--output", "other.csv")[0] == 2
