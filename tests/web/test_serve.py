"""`heldout serve`, as students and staff use it. The tests share a server, and not their people."""

import io
import itertools
import json
import re
import socket
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
import requests
from msgspec.structs import replace
from support.building import answer, code, locked, make_course, markdown, notebook, test_cell
from support.homework import assignment_of, source_of
from support.reviewing import decision
from support.serving import (
    EXPECTED,
    HINT,
    INPUT,
    RIGHT,
    SQUARES,
    STUB,
    Served,
    build_course,
    command,
    environment,
    eventually,
    in_hours,
    read_rows,
    saved,
    work,
)

from heldout import client
from heldout.course import checking
from heldout.course.assignment import load_assignment
from heldout.course.handins import restore_hand_ins
from heldout.course.publish import publish, released_assignment
from heldout.course.release import release_files
from heldout.course.settings import RELEASE_HOOK, load_course
from heldout.course.status import read_status
from heldout.course.uploads import read_upload
from heldout.grading.pool import Pool

STUDENTS = [f"student-{number:02}" for number in range(60)]
_unused = iter(STUDENTS)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    dues = {"hw": in_hours(48), "old": in_hours(-30), "done": in_hours(-30)}
    config = f"""
        c.Heldout.due_dates = {dues}
        c.Heldout.late_percent_per_day = 10
        c.Heldout.checks_per_day = 3
    """
    root = build_course(tmp_path_factory.mktemp("served"), [*dues, "secret"], config)
    assert command(root, "publish", "hw")[0] == 0
    with Served(root, "--prefix", "/course", "--jobs", "1") as server:
        server.invite(STUDENTS, "--staff", "Sample TA")
        yield server


@pytest.fixture
def new_student(served):
    def sign_in():
        student = served.person(name := next(_unused))
        student.name = name
        return student

    return sign_in


@pytest.fixture
def student(new_student):
    return new_student()


@pytest.fixture(scope="module")
def staff(served):
    return served.person("Sample TA")


def submitted(served, student, name="hw"):
    folder = served.root / "submitted" / student.name / name
    return {path.name: path.read_bytes() for path in folder.glob("*") if path.suffix != ".txt"}


def receipt_in(text):
    return re.search(r"receipt (\w{12})", text)[1]


def wait_until_graded(served, name):
    course = load_course(served.root)
    with course.open_gradebook() as book:
        eventually(lambda: not read_status(course, book, name).outdated)


def version(number, body=SQUARES):
    return saved(f"{body}\n# version {number}")


# Checking.


def test_a_check_gives_the_hint_and_says_that_nothing_is_handed_in(student, served):
    text = student.check(saved(SQUARES))

    assert "Doubling: not passed yet (2 checks left today)" in text
    assert f"Hint: {HINT}" in text
    assert "[no] Doubles a large number.\n  [ok] Doubles two." in text
    assert "not handed in yet" in text
    assert not submitted(served, student)

    student.hand_in(saved(SQUARES))
    assert "answers that you have handed in" in student.check(saved(SQUARES))
    assert "What counts is the different version" in student.check(saved(RIGHT))


@pytest.mark.parametrize(
    "body",
    [
        "print(x)",
        "return str(x)",
        "raise ValueError(x)",
        "raise type(f'Got{x}Error', (Exception,), {})()",
        "open(f'{x}.txt', 'w').write(str(x)); __import__('os')._exit(1)",
    ],
)
def test_a_check_gives_away_no_input_or_expected_value(student, body):
    response = student.send("check", saved(f"def double(x):\n    {body}"))

    assert "not passed yet" in response.json()["text"]
    for text in (response.text, student.get("my/hw/").text):
        assert INPUT not in text
        assert EXPECTED not in text


def test_a_right_and_a_wrong_choice_get_the_same_answer_and_page(new_student):
    seen = []
    for letter in "ab":
        student = new_student()
        reply = student.send("check", saved(letter=f"letter = '{letter}'")).json()
        seen.append((reply, str(student.page("my/hw/").select_one("#history"))))

    assert seen[0] == seen[1]
    assert "A choice: answered, and marked after the deadline" in seen[0][0]["text"]
    assert "A choice" not in student.text("my/hw/").partition("Your checks")[2]


def test_other_software_runs_a_check_again_at_no_cost(tmp_path, monkeypatch):
    root = build_course(tmp_path, ["hw"])

    def check_after_a_restart(software):
        monkeypatch.setattr(checking, "software_of", lambda *_: software)
        course = load_course(root)
        offer = replace(publish(course, "hw"), student="student-1")
        with course.open_gradebook() as book, Pool(1) as pool:
            checker = checking.Checker(pool, print, is_remote=False)
            (one,) = checker.check(book, offer, {"hw.ipynb": saved(SQUARES)}, "ex1").answers
        return one.unchanged_since is None, one.allowance.left

    found = list(map(check_after_a_restart, ["old", "old", "new"]))

    assert found == [(True, 9), (False, 9), (True, 9)]


def test_only_a_changed_answer_costs_a_check(student):
    assert "2 checks left" in student.check(saved(SQUARES))
    scratch = work(SQUARES, essay="Other words.")
    scratch["cells"].insert(3, code("double(5)\nimport heldout_client; heldout_client.check()"))
    again = student.check(json.dumps(scratch).encode())
    assert "2 checks left" in again
    assert "cost nothing" in again
    assert HINT in again
    assert "not answered yet" in student.check(saved(STUB))

    def with_helper(factor):
        content = work("def double(x):\n    return FACTOR * x")
        lines = ["import heldout_client", "heldout_client.submit()", f"FACTOR = {factor}"]
        content["cells"].insert(1, code("\n".join(lines)))
        return json.dumps(content).encode()

    assert "not passed yet (1 check left" in student.check(with_helper(3))
    assert "Doubling: passed (no checks left until" in student.check(with_helper(2))


def test_the_budget_holds_under_parallel_requests_and_a_restart(student, served):
    numbers, verdicts = itertools.count(), []

    def check(_):
        response = student.send("check", version(next(numbers)), exercise="ex1")
        assert response.status_code in (200, 429), response.text
        verdicts.extend(
            re.findall("not passed yet", response.json()["text"] if response.ok else "")
        )

    with ThreadPoolExecutor(5) as threads:
        for _ in range(5):
            list(threads.map(check, range(5)))
    assert len(verdicts) == 3

    served.kill()
    served.start()
    assert "not checked (no checks left until" in student.check(saved(RIGHT))
    assert "0 left" in student.text("my/hw/")


def test_a_slow_check_holds_up_no_other_check_or_hand_in(new_student):
    slow, others = [new_student() for _ in range(3)], new_student()
    sleeper = saved(f"import time; time.sleep(25)\n{RIGHT}")
    threads = ThreadPoolExecutor(3)
    running = [threads.submit(one.send, "check", sleeper, exercise="ex1") for one in slow]
    threads.shutdown(wait=False)
    time.sleep(0.5)

    assert "Doubling: passed" in others.check(saved())
    assert "still running" in slow[0].send("check", saved()).text
    assert "is handed in" in slow[0].hand_in(saved())
    assert not any(one.done() for one in running)


def test_a_broken_source_costs_no_check_and_stops_no_hand_in(student, served):
    grader, config = served.root / "graders/hw/test_all.py", served.root / "nbgrader_config.py"
    before = {path: path.read_text() for path in (grader, config)}
    try:
        grader.write_text(f"assert False, '{EXPECTED}'")
        config.write_text(before[config] + "c.Heldout.timezone = 'Nowhere'")
        refused = student.send("check", saved())
        assert (refused.status_code, "no fault of yours" in refused.text) == (503, True)
        assert EXPECTED not in refused.text
        assert "It is on time" in student.hand_in(saved())
    finally:
        for path, text in before.items():
            path.write_text(text)
    assert "2 checks left" in student.check(saved())


# Handing in.


def test_the_latest_counts_and_each_receipt_has_its_file(student, served):
    files = [version(1), version(2), version(1), version(3)]
    receipts = [receipt_in(student.hand_in({"hw (1).ipynb": data})) for data in files]

    assert submitted(served, student) == {"hw.ipynb": files[-1]}
    assert [student.get(f"my/hw/attempts/{one}").content for one in receipts] == files
    assert f"counts Receipt {receipts[-1]}" in student.text("my/hw/")
    assert "their time stands" in student.hand_in(files[-1])


OTHER = json.dumps(notebook(answer("a", "def mean(values):\n    return 1"))).encode()


@pytest.mark.parametrize(
    ("files", "status", "reason"),
    [
        ({"hw.ipynb": saved()[:300]}, 422, "cut short"),
        ({"hw.pdf": b"%PDF-1.4"}, 422, "No notebook was handed in, only hw.pdf"),
        ({"hw.ipynb": OTHER}, 422, "another assignment"),
        ({"hw.ipynb": b"[" * 100_000}, 422, "nested"),
        ({"hw.ipynb": saved(), "../x.py": b""}, 422, "leads out of the folder"),
        ({"hw.ipynb": saved(), "a": b"", "a/b": b""}, 422, "same name"),
        ({"hw.ipynb": saved(), "a\0b": b""}, 422, "not plain text"),
        ({"hw.ipynb": bytes(25_000_001)}, 413, "25 MB"),
        ({}, 422, "No notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_is_refused_and_replaces_nothing(student, served, files, status, reason):
    student.hand_in(saved())
    refused = student.send("hand-in", files)

    assert (refused.status_code, reason in refused.text) == (status, True), refused.text
    assert submitted(served, student) == {"hw.ipynb": saved()}


def test_an_upload_that_breaks_off_replaces_nothing(student, served):
    student.hand_in(saved())
    address, token = urlsplit(served.base), served.links[student.name].partition("=")[2]
    head = f"POST {address.path}hand-in HTTP/1.1\r\nHost: a\r\nAuthorization: token {token}\r\n"
    with socket.create_connection((address.hostname, address.port)) as stalled:
        stalled.sendall(f'{head}Content-Length: 9999\r\n\r\n{{"files":'.encode())
        assert student.post("hand-in", files="text").status_code == 400
        assert "their time stands" in student.hand_in(saved())


def test_a_forgotten_helper_stays_and_a_timestamp_is_not_the_students(student, served):
    uses_helper = saved("from helper import double")
    student.hand_in({"hw.ipynb": uses_helper, "helper.py": RIGHT.encode(), "timestamp.txt": b"1"})
    text = student.hand_in(saved("from helper import double  # again", essay="YOUR ANSWER HERE"))

    assert "helper.py (from before)" in text
    assert "1 exercise with no answer: In words" in text
    assert "It is on time" in text
    assert submitted(served, student).keys() == {"hw.ipynb", "helper.py"}


def test_each_of_two_notebooks_can_be_handed_in_by_itself():
    def part(name, body):
        return notebook(markdown(f"# All about {name}"), answer(name, f"def {name}():\n    {body}"))

    names, stub = ("first", "second"), "### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    assignment = assignment_of(*(source_of(part(name, stub), name) for name in names))
    first, second = (json.dumps(part(name, "return 2")).encode() for name in names)

    before = read_upload(assignment, {"a.ipynb": first}, {})
    after = read_upload(assignment, {"b.ipynb": second}, before.files)

    assert (before.missing, after.missing) == (("second.ipynb",), ())
    assert after.files == {"first.ipynb": first, "second.ipynb": second}


def test_a_module_is_handed_in_and_each_of_its_answers_changes_by_itself(tmp_path):
    module = "def one():\n    {}\n\ndef two():\n    {}\n".format
    solution = "### BEGIN SOLUTION\n    return 1\n    ### END SOLUTION"
    tests = (test_cell(name, f"assert lib.sums.{name}()", 1) for name in ("one", "two"))
    source = notebook(locked("setup", "import lib.sums"), *tests)
    files = {"lib/sums.py": module(solution, solution)}
    make_course(tmp_path, "hw", {"hw": source}, files=files, config=RELEASE_HOOK)
    course = load_course(tmp_path)
    course.write(course.release / "hw", release_files(course, load_assignment(course, "hw")))
    released, sent = released_assignment(course, "hw"), {"hw.ipynb": json.dumps(source).encode()}

    assert read_upload(released, sent, {}).missing == ("lib/sums.py",)
    before = read_upload(released, sent | {"lib/sums.py": module("1", "2").encode()}, {})
    after = read_upload(released, sent | {"sums (1).py": module("1", "3").encode()}, before.files)

    assert after.files["lib/sums.py"] == module("1", "3").encode()
    pairs = zip(before.answers, after.answers, strict=True)
    assert [(old.key == new.key, new.finding) for old, new in pairs] == [
        (True, None),
        (False, None),
    ]


def test_a_cell_that_only_hands_in_is_no_written_answer(student):
    content = work(essay="YOUR ANSWER HERE")
    content["cells"].append(code("import heldout_client\nheldout_client.submit()"))

    assert "no answer: In words" in student.hand_in(json.dumps(content).encode())


def test_a_hand_in_that_a_kill_left_half_replaced_comes_back(student, served):
    student.hand_in(version(1))
    student.hand_in(version(2))
    folder = served.root / "submitted" / student.name / "hw"
    folder.rename(folder.with_name(".hw.heldout-old"))
    restore_hand_ins(load_course(served.root))

    assert submitted(served, student) == {"hw.ipynb": version(2)}


def test_replacing_on_time_work_late_needs_consent_to_its_cost(student, served):
    command(served.root, "publish", "old")
    assert "2 days late, which costs 20%" in student.hand_in(version(1), assignment="old")
    (served.root / "submitted" / student.name / "old/timestamp.txt").write_text(in_hours(-31))

    for days in (0, 1):
        asked = student.send("hand-in", version(2), "old", late_days=days).json()
        assert "is on time. This would take its place, and is 2 days late" in asked["text"]
        assert submitted(served, student, "old") == {"old.ipynb": version(1)}
    student.hand_in(version(2), assignment="old", late_days=asked["late_days"])
    assert submitted(served, student, "old") == {"old.ipynb": version(2)}

    command(served.root, "extend", "old", student.name, "--days", "3")
    assert "with your extension Handed in" in student.text("my/old/")
    command(served.root, "publish", "old", "--withdraw")
    assert student.get("my/old/").status_code == 404


# Who reaches what.


def test_a_student_reaches_no_other_work_no_unpublished_thing_and_no_staff_page(
    new_student, served, staff
):
    owner, student = new_student(), new_student()
    receipt = receipt_in(owner.hand_in(saved(essay="My private words.")))
    student.hand_in(saved())
    wait_until_graded(served, "hw")
    addresses, waiting = set(), ["/course/assignments/hw/"]
    while waiting:
        if (address := waiting.pop()) not in addresses and len(addresses) < 25:
            addresses.add(address)
            waiting += [link["href"] for link in staff.page(address).select("a[href^='/']")]
    rows = staff.page("assignments/hw/students").select("#found a")
    (theirs,) = (row["href"] for row in rows if owner.name in row.text)
    assert "My private words" in staff.get(f"{theirs}/report?notebook=hw").text

    addresses |= {theirs, f"{theirs}/report?notebook=hw", "assignments/hw/now", "review.js"}
    addresses |= {f"my/hw/attempts/{receipt}", f"my/hw/attempts/..%2F{owner.name}%2F{receipt}"}
    addresses |= {f"my/hw/report?notebook=hw&student={owner.name}", "my/hw/report?notebook=hw"}
    addresses |= {f"my/{name}/{page}" for name in ("secret", "%2E%2E") for page in ("", "download")}
    for address in addresses - {"/course/"}:
        assert student.get(address).status_code == 404, address
    for address in ("assignments/hw/marks", "assignments/hw/rubric", "preferences"):
        assert student.post(address, decisions=[], who="Sample TA").status_code == 404
    for action in ("check", "hand-in"):
        assert student.send(action, saved(), "secret").status_code == 404
    assert student.post("my/hw/ask", exercise="hw/ex1", text="?").status_code == 404
    for text in (student.text(""), student.text("my/hw/")):
        assert "secret" not in text
        assert "/ 8" not in text


def test_without_a_good_link_nothing_is_reached(student, served):
    stranger = requests.Session()
    stranger.trust_env = False
    link, token = served.links[student.name], served.links[student.name].partition("=")[2]
    assert token.encode() not in (served.root / "gradebook.db").read_bytes()
    for address in ("", "my/hw/download", "assignments/hw/"):
        assert stranger.get(served.base + address).status_code == 401
    assert "cut short" in stranger.get(link[:-1]).text

    with pytest.raises(client.Refusal, match="replaced"):
        client.Account(served.base, "old").ask("hand-in", {"files": "x" * 20_000_000})

    key = student.session.headers.pop("X-Heldout-Write")
    assert student.send("hand-in", saved()).status_code == 403
    student.session.headers["X-Heldout-Write"] = key

    before = served.links
    served.invite(STUDENTS, "--replace", student.name)
    assert [who for who in before if before[who] != served.links[who]] == [student.name]
    assert student.get("my/hw/").status_code == stranger.get(link).status_code == 401
    assert served.person(student.name).get("my/hw/").ok


# The client.


def test_the_download_holds_a_client_that_needs_the_link_once(student, served, tmp_path):
    zipfile.ZipFile(io.BytesIO(student.get("my/hw/download").content)).extractall(tmp_path / "in")
    folder, link = tmp_path / "in/hw", served.links[student.name]
    assert "2 * x" not in (folder / "hw.ipynb").read_text()
    (folder / "hw.ipynb").write_bytes(saved("from mine import double"))
    (folder / "mine.py").write_text(SQUARES)
    (folder / "diary.txt").write_text("Not for the course.")

    def run(*arguments):
        env = environment(XDG_CONFIG_HOME=tmp_path / "config")
        options = {"cwd": folder, "env": env, "capture_output": True, "text": True}
        done = subprocess.run([sys.executable, *arguments], **options, check=False)
        return done.returncode, done.stdout + done.stderr

    # Without site-packages, there is only the standard library.
    bare = "-S", "heldout_client.py"
    assert run(*bare, "submit", "hw.ipynb") == (
        1,
        'Give your personal link once, with --link "LINK".\n',
    )
    status, said = run(*bare, "check", "hw.ipynb", "--link", link, "--exercise", "ex1")
    assert (status, HINT in said) == (1, True), said
    (folder / "mine.py").write_text("import os, more.sums\ndouble = more.sums.double")
    (folder / "more").mkdir()
    (folder / "more/sums.py").write_text(RIGHT)
    status, said = run("-m", "heldout", "check", "hw.ipynb")
    assert (status, "Doubling: passed" in said) == (0, True), said
    status, said = run("-m", "heldout", "submit", "hw.ipynb")

    assert (status, said.splitlines()[-1].partition(": ")[2]) == (
        0,
        "hw.ipynb, mine.py, more/sums.py",
    )
    again = student.hand_in(saved("from mine import double  # again"))
    assert "more/sums.py (from before)" in again
    assert receipt_in(said) in student.text("my/hw/")
    token = link.partition("=")[2].encode()
    assert not any(token in path.read_bytes() for path in folder.iterdir() if path.is_file())
    assert (tmp_path / "config/heldout/links.json").stat().st_mode & 0o077 == 0


# Staff, and marks.


def test_staff_see_who_has_handed_in_and_the_mistakes_of_now(new_student, staff):
    def tally():
        rows = staff.page("assignments/hw/now").select("#mistakes .row")
        return sum(int(row.b.text) for row in rows if HINT in row.text)

    student, before = new_student(), tally()
    student.check(saved(SQUARES))
    assert tally() == before + 1
    assert f"({student.name}) not yet 1 exercise" in staff.text("assignments/hw/now")
    student.check(saved(RIGHT))
    student.hand_in(saved(RIGHT))
    assert tally() == before
    assert f"({student.name}) not yet" not in staff.text("assignments/hw/now")


def test_marks_are_held_back_then_published_and_can_be_asked_about(new_student, served, staff):
    root, student, extended = served.root, new_student(), new_student()
    command(root, "publish", "done")
    command(root, "extend", "done", extended.name, "--days", "5")
    for data in (saved(RIGHT), saved(SQUARES)):
        student.hand_in(data, assignment="done")
        wait_until_graded(served, "done")
    assert "nothing has changed" in command(root, "grade", "done")[1]

    status, said = command(root, "publish", "done", "--marks")
    assert status == 1
    assert re.search(rf"still running.*\n +{extended.name}", said)
    assert re.search(rf"Not marked.*\n +{student.name}.*essay", said)
    assert student.get("my/done/report?notebook=done").status_code == 404

    form = staff.page("assignments/done/mark").select_one("#marking")
    assert staff.post(form["action"], decisions=[decision(form, score=2)]).ok
    assert command(root, "publish", "done", "--marks", "--force")[0] == 0
    command(root, "export", "done", "--output", "marks.csv")
    (row,) = (row for row in read_rows(root / "marks.csv") if row["student"] == student.name)
    assert row["total"] == "4"
    assert "4 / 8" in student.text("my/done/")
    report = student.text("my/done/report?notebook=done")
    assert HINT in report
    assert "Graded again" not in report
    assert "closed" in student.send("hand-in", saved(), "done").text
    assert "It is on time" in extended.hand_in(saved(), assignment="done")
    assert extended.get("my/done/report?notebook=done").status_code == 404

    for _ in range(2):
        assert student.post("my/done/ask", exercise="done/essay", text="<b>Why 2?</b>").ok
    assert "still waits" in student.post("my/done/ask", exercise="done/essay", text="Hm?").text
    (queued,) = staff.page("assignments/done/").select("#questions a")
    page = staff.page(queued["href"])
    assert f"on {page.select_one('.enquiry .outcome').text}" in student.text("my/done/")
    marks, reply = page.select_one("[id='done/essay'] form"), page.select_one(".enquiry form")
    assert staff.post(marks["action"], decisions=[decision(marks, score=3)]).ok
    assert staff.post(reply["action"], reply="You are right.").ok
    assert "has replied meanwhile" in staff.post(reply["action"], reply="No.").text
    assert "Sample TA" in staff.page(queued["href"]).select_one("#history").text
    text = student.text("my/done/")
    assert "4.8 / 8" in text
    assert "<b>Why 2?</b> Reply from staff You are right." in text

    command(root, "publish", "done", "--marks", "--withdraw")
    assert "/ 8" not in student.text("my/done/")


# Starting.


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["serve", "--host", "0.0.0.0"], "in the clear"),
        (["serve", "--hub", "staff"], "JUPYTERHUB_SERVICE_URL"),
        (["invite", "--url", "http://example.edu", "--output", "x.csv"], "Plain http"),
        (["invite", "--url", "https://example.edu", "--output", "roster.csv"], "is as it was"),
        (["invite", "--url", "https://a.edu", "--output", "x.csv", "--replace", "x"], "is nobody"),
    ],
)
def test_wrong_usage_is_explained(served, arguments, reason):
    status, said = command(served.root, *arguments)

    assert (status, reason in said) == (2, True), said


def test_a_students_checks_are_limited_by_the_minute_too(student):
    statuses = [student.post("check").status_code for _ in range(62)]

    assert set(statuses) == {400, 429}


def test_failed_sign_ins_are_limited_but_lock_nobody_out(student, served):
    stranger = requests.Session()
    stranger.trust_env = False
    # A minute may end on the way.
    statuses = [stranger.get(f"{served.base}?token={n}").status_code for n in range(42)]

    assert set(statuses) == {401, 429}
    assert served.person(student.name).get("my/hw/").ok
