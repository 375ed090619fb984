"""`heldout serve`: a check beside `nbgrader validate`, the minute before a deadline, kills, memory.

The first two use knn_validation. The others use a small assignment, to fit in many more requests.
"""

import base64
import csv
import json
import random
import re
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from itertools import count
from pathlib import Path
from statistics import median

import psutil

from benchmarks.measuring import _memory, measure
from heldout import client
from heldout.course import demo_class
from heldout.course.assignment import grader_files, load_assignment
from heldout.course.release import release_files
from heldout.course.settings import Course, load_course
from heldout.grading.variants import read_variants
from tests.support.building import answer, make_course, notebook, test_cell

REPOSITORY = Path(__file__).parents[1]
HELDOUT = [sys.executable, "-m", "heldout"]
LESSON = "knn_validation"
STUDENTS, RUSH_SECONDS = 300, 55
KILLS, CHECKS = 8, 1_000
SMALL_GRADERS = """
    import pytest
    pytestmark = pytest.mark.exercise("ex1")
    def test_it(compare):
        compare("double", 73519)
"""


def run(workdir: Path) -> None:
    source = load_course(REPOSITORY)
    (path,) = source.source_notebooks(LESSON)
    lesson = load_course(make_course(workdir / "lesson", LESSON, {LESSON: path.read_bytes()}))
    lesson.write(lesson.graders, grader_files(source, LESSON))
    with Server(lesson, LESSON) as server:
        assignment = load_assignment(lesson, LESSON)
        files = demo_class.hand_in("student-04", assignment, read_variants(assignment))
        (work := workdir / f"{LESSON}.ipynb").write_bytes(*files.values())
        tests = [cell.grade_id for cell in assignment.notebooks[0].cells if cell.is_test]
        beside_validate(server, work, [one for one in tests if "choice" not in one])
        rush(server, json.loads(work.read_bytes()))
    source = small_work("### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION")
    small = make_course(workdir / "small", "hw", {"hw": source}, {"test_a.py": SMALL_GRADERS})
    with Server(load_course(small), "hw") as server:
        memory(server)
        kills(server)


class Server:
    def __init__(self, course: Course, name: str) -> None:
        self.root, self.name, self.port = course.root, name, "0"
        files = release_files(course, load_assignment(course, name))
        course.write(course.folder(course.release, name), files)
        self._heldout("publish", name)
        self.start()
        roster = "".join(f"student-{number:03}\n" for number in range(STUDENTS))
        (self.root / "roster.csv").write_text(f"id\n{roster}")
        self._heldout(
            *("invite", "--url", self.address, "--roster", "roster.csv"),
            *("--staff", "TA", "--output", "links.csv"),
        )
        with (self.root / "links.csv").open(encoding="utf-8-sig") as file:
            *self.links, self.staff = (row["link"] for row in csv.DictReader(file))

    def _heldout(self, *arguments: str) -> None:
        subprocess.run([*HELDOUT, *arguments], cwd=self.root, check=True, capture_output=True)

    def start(self) -> None:
        command = [*HELDOUT, "serve", "--port", self.port]
        # In a session of its own, as a service is, so the scheduler tells it from its clients.
        self.process = subprocess.Popen(
            command, cwd=self.root, stdout=subprocess.PIPE, text=True, start_new_session=True
        )
        self.address = self.process.stdout.readline().split()[-1]
        self.port = self.address.split(":")[2].strip("/")

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def send(self, student: int, action: str, data: bytes) -> dict:
        account = client.Account(self.address, self.links[student].partition("=")[2])
        files = {f"{self.name}.ipynb": base64.b64encode(data).decode()}
        return account.ask(action, {"assignment": self.name, "files": files})

    def reader(self, link: str) -> Callable[[str], bytes]:
        opener = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())
        opener.open(link).close()
        return lambda path: opener.open(self.address + path).read()


def timed(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def spread(seconds: list[float]) -> str:
    ordered = sorted(seconds)
    near_worst = ordered[-1 - len(ordered) // 100]
    return (
        f"median {median(ordered):.2f} s, 99% within {near_worst:.2f} s, worst {ordered[-1]:.2f} s"
    )


def beside_validate(server: Server, work: Path, exercises: list[str]) -> None:
    """The client runs as a program, so Python's start is counted. No answer was checked before."""

    def check(student: int, exercise: str) -> None:
        command = [sys.executable, "-P", client.__file__, "check", str(work)]
        command += ["--exercise", exercise, "--link", server.links[student]]
        env = {"XDG_CONFIG_HOME": str(work.parent / "config")}
        said = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert re.search(r"passed( yet)? \(9 checks left|not answered", said.stdout), said

    # The server warms itself at its start. That goes on while nbgrader runs once, untimed.
    validate = partial(measure, work.parent, f"nbgrader validate {work.name}")
    validate()
    print(
        f"Checking one of the {len(exercises)} exercises of {LESSON}, for a student with mistakes"
    )
    theirs = []
    for student, label in enumerate(["the first student", "a later student"]):
        ours = [timed(partial(check, student, exercise)) for exercise in exercises]
        theirs.append(validate().seconds)
        print(
            f"  {label:18} median {median(ours):.2f} s, from {min(ours):.2f} to {max(ours):.2f} s"
        )
        print(
            f"  nbgrader validate  {theirs[-1]:.1f} s: {theirs[-1] / median(ours):.0f} times that"
        )


def rush(server: Server, content: dict) -> None:
    picture = base64.b64encode(random.Random(0).randbytes(750_000)).decode()
    output = {"output_type": "display_data", "metadata": {}, "data": {"image/png": picture}}
    next(cell for cell in content["cells"] if "outputs" in cell)["outputs"] = [output]

    content["cells"].append({"cell_type": "raw", "metadata": {}, "source": "WHOSE"})
    usual = json.dumps(content).encode()

    def hand_in(student: int, version: int) -> float:
        data = usual.replace(b"WHOSE", b"%d %d" % (student, version))
        return timed(lambda: RECEIPT.search(server.send(student, "hand-in", data)["text"])[1])

    for student in range(30):
        hand_in(student, 0)
    while not any(server.root.glob("feedback/*")):
        time.sleep(0.2)
    mine, staffs = server.reader(server.links[0]), server.reader(server.staff)
    chance, pages, staff_pages = random.Random(1), [], []
    moments = sorted(chance.uniform(0, RUSH_SECONDS) for _ in range(STUDENTS))
    psutil.cpu_percent()
    with ThreadPoolExecutor(STUDENTS) as threads:
        started, sent = time.monotonic(), []
        for student, moment in enumerate(moments):
            time.sleep(max(0, started + moment - time.monotonic()))
            sent.append(threads.submit(hand_in, student, 1))
            if student % 5 == 0:
                pages.append(threads.submit(timed, partial(mine, f"my/{LESSON}/")))
            if student % 25 == 0:
                now = partial(staffs, f"assignments/{LESSON}/now")
                staff_pages.append(threads.submit(timed, now))
    busy, seconds = psutil.cpu_percent(), [one.result() for one in sent]
    graded = len(list(server.root.glob("feedback/*")))
    print(
        f"{STUDENTS} hand-ins of 1 MB in {RUSH_SECONDS} s: cores {busy:.0f}% busy, {graded} graded"
    )
    print(f"  {len(seconds)} receipts       {spread(seconds)}")
    print(f"  a student's page   {spread([one.result() for one in pages])}")
    print(f"  the staff's page   {spread([one.result() for one in staff_pages])}")


RECEIPT = re.compile(r"receipt (\w+)")


def small_work(body: str) -> dict:
    return notebook(answer("a1", f"def double(x):\n    {body}"), test_cell("ex1", "double(2)", 1))


def memory(server: Server) -> None:
    def check(number: int) -> None:
        body = ("return 2 * x", "return x * x", "return x[0]")[number % 3]
        data = json.dumps(small_work(f"{body}  # {number}")).encode()
        assert "passed" in server.send(number % STUDENTS, "check", data)["text"]

    megabytes, started = [], time.perf_counter()
    with ThreadPoolExecutor(3) as threads:
        for first in range(0, CHECKS, 100):
            list(threads.map(check, range(first, first + 100)))
            megabytes.append(f"{_memory(server.process.pid) / 2**20:.0f}")
    print(f"{CHECKS:,} checks in {time.perf_counter() - started:.0f} s")
    print(f"  MB of all processes, after each 100: {' '.join(megabytes)}")


def kills(server: Server) -> None:
    chance, versions, is_over = random.Random(2), count(), threading.Event()
    receipts: dict[int, list[tuple[str, bytes]]] = {student: [] for student in range(40)}
    # The hand-ins since each student's last receipt, of which one may have been stored.
    unanswered: dict[int, list[bytes]] = {student: [] for student in receipts}

    def keep_handing_in(students: range) -> None:
        while not is_over.wait(0.01):
            student = chance.choice(students)
            data = json.dumps(small_work(f"return {next(versions)}")).encode()
            unanswered[student].append(data)
            with suppress(client.Refusal, HTTPException):
                text = server.send(student, "hand-in", data)["text"]
                receipts[student].append((RECEIPT.search(text)[1], data))
                unanswered[student].clear()

    with ThreadPoolExecutor(4) as threads:
        senders = [threads.submit(keep_handing_in, range(n, 40, 4)) for n in range(4)]
        for _ in range(KILLS):
            server.reader(server.links[-1])
            time.sleep(chance.uniform(0.3, 1))
            server.process.kill()
            server.process.wait()
            server.start()
        is_over.set()
    for sender in senders:
        sender.result()
    lost = stale = 0
    for student, own in receipts.items():
        read = server.reader(server.links[student])
        lost += sum(read(f"my/hw/attempts/{digest}") != data for digest, data in own)
        path = server.root / f"submitted/student-{student:03}/hw/hw.ipynb"
        stale += bool(own) and path.read_bytes() not in [own[-1][1], *unanswered[student]]
    given = sum(map(len, receipts.values()))
    print(f"Killed {KILLS} times while students handed in without a pause")
    print(
        f"  {given} receipts: {lost} without their file; {stale} students with older work counting"
    )
