"""`pull` and `push` with the real client, against the stand-in for Canvas."""

import copy
import io
import shutil

import pytest
from support.building import heldout
from support.canvas import FAULTS, TOKEN, Canvas
from support.lms import (
    LATE_POLICY,
    read_csv,
    run,
    small_course,
    snapshot,
    submitted,
    work,
    write_zip,
)

from heldout.course.settings import load_course
from heldout.course.status import read_status
from heldout.course.teamwork import Teamwork
from heldout.lms import connection

RIGHT, SIX, FOUR = work(), work(square="0"), work(double="0")
TWO_DAYS_LATE = "2025-10-12T17:00:00Z"
# 3 is late, 4 has a later date, 5 is excused, 6 hands in nothing, and 7 to 9 are a group.
SCORES = {1: 100, 2: 60, 3: 80, 4: 100, 7: 40, 8: 40, 9: 40}


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("CANVAS_API_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(connection, "WAITS", [0] * len(connection.WAITS))


def fill(canvas):
    for user in range(1, 10):
        canvas.enrol(user, "2025-10-14T06:59:59Z" if user == 4 else None)
    canvas.group("Red", 7, 8, 9)
    canvas.hand_in(1, {"hw1.ipynb": FOUR}, "2025-10-09T17:00:00Z")
    canvas.hand_in(1, {"hw1-1.ipynb": RIGHT})
    canvas.hand_in(2, {"hw1.ipynb": SIX})
    canvas.hand_in(3, {"hw1.ipynb": RIGHT}, TWO_DAYS_LATE)
    canvas.hand_in(4, {"hw1.ipynb": RIGHT}, TWO_DAYS_LATE)
    canvas.hand_in(5, {"hw1.ipynb": FOUR})
    canvas.hand_in(8, {"hw1.ipynb": FOUR})
    canvas.excuse(5)
    canvas.late_percent = 25


def configure(root, setting):
    with (root / "nbgrader_config.py").open("a") as file:
        file.write(f"\nc.Heldout.{setting}\n")


def course_for(canvas, root):
    configure(small_course(root, LATE_POLICY), f"canvas_course = {canvas.address!r}")
    return root


@pytest.fixture(scope="module")
def first_pull(tmp_path_factory):
    with Canvas(page_size=4) as canvas, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CANVAS_API_TOKEN", TOKEN)
        patch.setenv("NO_PROXY", "127.0.0.1")
        fill(canvas)
        root = course_for(canvas, tmp_path_factory.mktemp("canvas"))
        pulled = run(root, "pull", "hw1")
        graded = heldout(root, "grade", "hw1")
        assert "ran 6 submissions" in graded.stdout, graded.stdout + graded.stderr
        names = "assignment", "users", "submissions", "groups", "inactive", "late_percent", "fault"
        yield canvas, {name: getattr(canvas, name) for name in names}, root, pulled


@pytest.fixture
def canvas(first_pull):
    canvas, state, *_ = first_pull
    vars(canvas).update(copy.deepcopy(state), log=[])
    canvas.faults_met.clear()
    return canvas


@pytest.fixture
def root(first_pull, canvas, tmp_path):
    return shutil.copytree(first_pull[2], tmp_path / "course")


def push(root):
    return run(root, "push", "hw1", "--yes")


def report(root, user):
    return (root / f"feedback/s{user}/hw1/hw1.html").read_bytes()


def adjust(root, student, points):
    course = load_course(root)
    with course.open_gradebook() as book:
        seen = read_status(course, book, "hw1").students[student].marks.sharing.version
        Teamwork(course, book, "hw1", "ta").adjust(seen, student, points, "Did less.")


def test_pull_brings_the_class(first_pull, root):
    status, said = first_pull[3]
    work_of = {student: files["hw1.ipynb"] for student, files in submitted(root).items()}
    assert work_of == {"s1": RIGHT, "s2": SIX, "s3": RIGHT, "s4": RIGHT, "s5": FOUR, "s7": FOUR}
    assert submitted(root)["s3"]["timestamp.txt"] == b"2025-10-12 17:00:00 UTC"
    (earlier,) = root.glob(".heldout/attempts/hw1/s1/*/hw1.ipynb")
    assert (status, earlier.read_bytes()) == (0, FOUR)
    assert "Late (1):\n  s3 (Student 3): 2 days\n" in said
    assert "Handed in nothing (1):\n  s6 (Student 6)\n" in said
    assert "Excused (1):\n  s5 (Student 5)\n" in said
    assert b"Extension" in report(root, 4) and b"Extension" not in report(root, 1)
    assert run(root, "export", "hw1", "--output", "marks.csv")[0] == 0
    rows = {row[0]: row[3:5] for row in read_csv(root / "marks.csv")}
    assert (rows["s5"], rows["s9"]) == (["excused", ""], ["graded", "4"])


def test_doing_either_twice_changes_nothing(root, canvas):
    before = snapshot(root)
    assert "6 unchanged" in run(root, "pull", "hw1")[1]
    assert (snapshot(root), canvas.count("GET", "store")) == (before, 0)

    assert push(root)[0] == 0
    assert canvas.scores() == SCORES
    assert all(canvas.reports(user) == [report(root, user)] for user in SCORES)
    assert canvas.submissions[5]["excused"] and not canvas.reports(5)
    canvas.log.clear()
    status, said = push(root)
    assert (status, canvas.count("PUT"), canvas.count("POST")) == (0, 0, 0)
    assert "nothing to post" in said


@pytest.mark.parametrize(("typed", "is_posted"), [("", False), ("\n", False), ("Y\n", True)])
def test_push_shows_and_asks_first(root, canvas, monkeypatch, typed, is_posted):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    status, said = run(root, "push", "hw1")
    assert said.index("AT ONCE") < said.index("s3 (Student 3)  80") < said.index("[y/N]")
    assert (status, bool(canvas.scores())) == (int(not is_posted), is_posted)
    assert bool(canvas.count("POST")) == is_posted


def test_a_manual_policy_hides_only_what_is_not_posted_yet(root, canvas, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    canvas.assignment["post_manually"] = True
    assert "Students see nothing until" in run(root, "push", "hw1")[1]
    canvas.submissions[2]["posted_at"] = TWO_DAYS_LATE
    assert "AT ONCE (1 of 7)" in run(root, "push", "hw1")[1]


def test_without_a_penalty_here_canvas_takes_its_own_once(root, canvas):
    configure(root, "late_percent_per_day = 0")
    assert "Canvas's own late policy applies (1):\n  s3" in push(root)[1]
    assert canvas.scores() == SCORES | {3: 50}
    # Canvas's penalty is no change by a person, and goes when heldout takes one.
    configure(root, "late_percent_per_day = 10")
    assert push(root)[0] == 0
    assert canvas.scores() == SCORES


def test_a_due_date_that_canvas_gets_later_brings_no_second_penalty(root, canvas):
    due, canvas.submissions[3]["cached_due_date"] = canvas.assignment["due_at"], None
    run(root, "pull", "hw1")
    push(root)
    canvas.submissions[3]["cached_due_date"] = due
    assert canvas.scores() == SCORES


def test_an_extension_reaches_canvas_with_a_new_report(root, canvas):
    push(root)
    run(root, "extend", "hw1", "s3", "--days", 1)
    assert "s3 (Student 3): 80 to 90" in push(root)[1]
    assert canvas.scores() == SCORES | {3: 90}
    assert [len(canvas.reports(user)) for user in (2, 3)] == [1, 2]
    assert canvas.reports(3)[-1] == report(root, 3)


def test_what_people_did_in_canvas_stays(root, canvas):
    canvas.grade(1, 55)
    # Canvas's own 0 for missing work is nobody's decision.
    canvas.grade(2, 0, grader=None)
    canvas.submissions[3]["late_policy_status"] = "none"
    canvas.excuse(4)
    status, said = push(root)
    assert (status, canvas.scores()) == (1, {1: 55, 2: 60, 7: 40, 8: 40, 9: 40})
    assert "55 there, 100 here" in said and "set it to not late" in said
    assert canvas.submissions[4]["excused"] and not canvas.reports(1)

    canvas.grade(1, None)
    canvas.grade(2, 61)
    adjust(root, "s2", 1)
    push(root)
    assert (canvas.scores()[1], canvas.scores()[2]) == (100, 61)


def test_changes_made_while_the_question_waits_are_seen(root, canvas, monkeypatch):
    def meanwhile(_):
        canvas.grade(1, 55)
        canvas.excuse(2)
        canvas.hand_in(9, {"hw1.ipynb": RIGHT}, "2025-10-10T18:00:00Z")
        run(root, "extend", "hw1", "s3", "--days", 1)
        return "y"

    monkeypatch.setattr("builtins.input", meanwhile)
    assert run(root, "push", "hw1")[0] == 1
    assert canvas.scores() == {1: 55, 4: 100}
    assert [user for user in canvas.users if canvas.reports(user)] == [4]


def test_no_mark_goes_to_a_newer_attempt_or_another_due_date(root, canvas):
    canvas.hand_in(2, {"hw1.ipynb": SIX}, TWO_DAYS_LATE)
    canvas.hand_in(6, {})
    canvas.submissions[3]["cached_due_date"] = "2025-10-20T06:59:59Z"
    status, said = push(root)
    assert (status, {2, 3, 6} & canvas.scores().keys()) == (1, set())
    assert "newer attempt. Pull and grade again (2)" in said and "due date" in said
    assert "s6): the latest attempt has no file" in run(root, "pull", "hw1")[1]
    push(root)
    assert canvas.scores() == SCORES | {2: 48, 3: 100}


def test_the_same_mark_is_given_again_for_a_new_attempt(root, canvas):
    push(root)
    canvas.hand_in(2, {"hw1.ipynb": SIX}, "2025-10-10T18:00:00Z")
    run(root, "pull", "hw1")
    assert push(root)[0] == 0
    assert canvas.submissions[2]["grade_matches_current_submission"]


@pytest.mark.parametrize("change", ["adjusted", "marked in Canvas", "excused and late"])
def test_a_shared_grade_never_harms_a_partner(root, canvas, change):
    if change == "adjusted":
        adjust(root, "s8", -1)
    elif change == "marked in Canvas":
        canvas.submissions[8] |= {"entered_score": 30, "grader_id": 99}
    else:
        canvas.hand_in(7, {"hw1.ipynb": FOUR}, TWO_DAYS_LATE)
        canvas.excuse(8)
        run(root, "pull", "hw1")
    assert "to each student individually" in push(root)[1]
    assert not {7, 9} & canvas.scores().keys()

    canvas.assignment["grade_group_students_individually"] = True
    push(root)
    expected = [32, None, 32] if change == "excused and late" else [40, 30, 40]
    assert [canvas.scores().get(user) for user in (7, 8, 9)] == expected
    assert [b"Did less." in b"".join(canvas.reports(user)) for user in (7, 8, 9)] == [
        False,
        change == "adjusted",
        False,
    ]


def test_an_excused_holder_still_holds_the_work_for_the_rest(root, canvas):
    canvas.excuse(7)
    run(root, "pull", "hw1")
    assert push(root)[0] == 0
    assert [canvas.scores().get(user) for user in (7, 8, 9)] == [None, 40, 40]


def test_a_members_copy_of_an_attempt_may_be_a_second_later(root, canvas):
    canvas.submissions[9]["submitted_at"] = "2025-10-10T17:00:01Z"
    assert (push(root)[0], canvas.scores()) == (0, SCORES)


def test_a_student_who_moves_takes_their_work_to_a_ta(root, canvas):
    canvas.group("Blue", 2, 7)
    status, said = run(root, "pull", "hw1")
    assert "s2 and s7 are in Blue, and handed in different work." in said
    assert "s8 is now with s9, and was with s7, s9" in said
    assert (status, submitted(root)["s8"]["hw1.ipynb"]) == (0, FOUR)
    assert "Group unclear" in push(root)[1]
    assert canvas.scores().keys() == {1, 3, 4}


def test_students_who_come_and_go(root, canvas):
    canvas.enrol(10)
    assert (push(root)[0], canvas.scores()) == (1, {})
    canvas.hand_in(10, {"hw1.ipynb": RIGHT})
    canvas.inactive |= {2, 10}
    assert "users 2, 10" in run(root, "pull", "hw1")[1]
    assert "not an active student" in push(root)[1]
    assert canvas.scores().keys() == SCORES.keys() - {2}


def test_a_pull_after_the_term_has_ended_takes_no_mark_away(root, canvas):
    run(root, "export", "--all", "--output", "before.csv")
    canvas.inactive |= set(canvas.users)
    run(root, "pull", "hw1")
    run(root, "export", "--all", "--output", "after.csv")
    assert read_csv(root / "after.csv") == read_csv(root / "before.csv")
    assert [row[3] for row in read_csv(root / "after.csv")[5:]] == ["", "", "4", "4", "4"]


def test_a_zip_that_was_collected_before_is_the_same_work(canvas, tmp_path):
    root = course_for(canvas, tmp_path)
    files = {"student1_1_9001_hw1-1.ipynb": RIGHT, "red_9_9006_hw1.ipynb": FOUR}
    run(root, "collect", "hw1", write_zip(root / "in.zip", files))
    said = run(root, "pull", "hw1")[1]
    assert "4 new, 2 with a new time" in said and "to settle" not in said
    assert submitted(root).keys() == {"1", "s2", "s3", "s4", "s5", "9"}


def test_both_get_through_every_fault(root, canvas):
    clean = submitted(root)
    for folder in ("submitted", ".heldout"):
        shutil.rmtree(root / folder)
    canvas.misbehave(seed=3, share=0.2)
    assert (run(root, "pull", "hw1")[0], submitted(root)) == (0, clean)
    assert (push(root)[0], canvas.scores()) == (0, SCORES)
    assert all(canvas.reports(user) == [report(root, user)] for user in SCORES)
    assert canvas.faults_met.keys() >= set(FAULTS)


def test_a_push_that_fails_half_way_resumes(root, canvas):
    def fault(method, _):
        """The third mark arrives, but its answer is lost, and then Canvas is down."""
        if canvas.count("PUT") >= 3:
            return "drop after" if method == "PUT" else "502"

    canvas.fault = fault
    status, said = push(root)
    assert (status, len(canvas.scores()), "run this again" in said) == (1, 3, True)
    canvas.fault = lambda *_: None
    # The mark that was on its way is still known for heldout's own.
    run(root, "extend", "hw1", "s3", "--days", 1)
    assert (push(root)[0], canvas.scores()) == (0, SCORES | {3: 90})
    assert [len(canvas.reports(user)) for user in SCORES] == [1, 1, 2, 1, 1, 1, 1]


@pytest.mark.parametrize("fault", ["404", "502"])
def test_one_bad_file_holds_up_nobody_else(canvas, tmp_path, fault):
    root, file = course_for(canvas, tmp_path), canvas.submissions[2]["attachments"][0]["id"]
    canvas.fault = lambda _, path: fault if path.startswith(f"/attachments/{file}") else None
    status, said = run(root, "pull", "hw1")
    assert (status, len(submitted(root))) == (1, 5)
    assert "hw1.ipynb was not downloaded" in said and "secret" not in said
    canvas.fault, canvas.log = lambda *_: None, []
    assert (run(root, "pull", "hw1")[0], canvas.count("GET", "store")) == (0, 1)


def test_the_token_goes_to_the_courses_host_alone(root, canvas, caplog, monkeypatch, tmp_path):
    caplog.set_level("DEBUG")
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    shutil.rmtree(root / ".heldout")
    said = run(root, "pull", "hw1")[1] + push(root)[1]
    sent = {(server, method, token) for server, method, _, token in canvas.log}
    to_site = {("site", method, f"Bearer {TOKEN}") for method in ("GET", "POST", "PUT")}
    assert sent == to_site | {("store", "GET", None), ("store", "POST", None)}
    kept = b"".join(data for data, _ in snapshot(root).values())
    assert TOKEN[-8:] not in said + caplog.text + kept.decode("latin-1")


def test_a_list_is_not_followed_to_another_host(root, canvas, monkeypatch):
    monkeypatch.setattr(canvas, "site", canvas.store)
    status, said = run(root, "pull", "hw1")
    assert (status, "another host" in said, canvas.count("GET", "store")) == (1, True, 0)


@pytest.mark.parametrize(
    ("token", "setting", "details", "code", "words"),
    [
        ("", "", {}, 2, "Set the environment variable CANVAS_API_TOKEN"),
        (f"{TOKEN}\nmore", "", {}, 2, "and nothing else"),
        ("expired-token", "", {}, 1, "does not accept the token"),
        (TOKEN, "canvas_course = ''", {}, 2, "Set c.Heldout.canvas_course"),
        (TOKEN, "canvas_course += '3'", {}, 1, "courses/123 cannot be read"),
        (TOKEN, "canvas_assignments = {'hw1': 99}", {}, 2, "33  Reading quiz"),
        (TOKEN, "", {"name": "Homework 1"}, 2, "34  Homework 1"),
        (TOKEN, "", {"published": False}, 1, "not published"),
        (TOKEN, "", {"grading_type": "pass_fail"}, 1, "takes no points"),
        (TOKEN, "", {"moderated_grading": True, "grades_published": False}, 1, "moderated"),
    ],
)
def test_a_slip_is_named(root, canvas, monkeypatch, token, setting, details, code, words):
    monkeypatch.setenv("CANVAS_API_TOKEN", token)
    if setting:
        configure(root, setting)
    canvas.assignment |= details
    status, said = push(root)
    assert (status, words in said, canvas.count("PUT")) == (code, True, 0), said
    assert TOKEN not in said and "expired-token" not in said


def test_plain_http_is_for_this_machine_only(root, monkeypatch):
    monkeypatch.setattr(connection.Connection, "request", lambda *_, **__: pytest.fail("sent"))
    configure(root, "canvas_course = 'http://canvas.example.edu/courses/12'")
    assert "must start with https://" in run(root, "pull", "hw1")[1]
