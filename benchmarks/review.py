"""Each page and each save of `heldout review` with 1,000 students, beside Formgrader's list.

The class is the graded demo class of knn_validation, copied until it is large enough.
"""

import html
import json
import re
import subprocess
import sys
import time
from http.cookiejar import CookieJar
from itertools import cycle
from pathlib import Path
from statistics import median
from urllib.parse import urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from msgspec.structs import replace
from nbgrader.apps.api import NbGraderAPI
from nbgrader.coursedir import CourseDirectory

from heldout.commands.reporting import refresh_reports, reports_are_current
from heldout.course import files
from heldout.course.assignment import load_assignment
from heldout.course.digests import digest
from heldout.course.entries import Question, read_entries
from heldout.course.gradebook import open_gradebook, transaction
from heldout.course.layout import align_gradebook
from heldout.course.marks import read_marks
from heldout.course.results import RESULTS_FILE, read_result, result_files
from heldout.course.rubrics import read_rubric
from heldout.course.settings import Course, load_course
from heldout.course.storing import Record, store_result
from heldout.model.assignment import Submission

REPOSITORY = Path(__file__).parents[1]
HELDOUT = [sys.executable, "-m", "heldout"]
NAME = "knn_validation"
STUDENTS = 1_000
REPEATS = 10
PATIENCE_SECONDS = 300
TIMESTAMP = {"timestamp.txt": b"2027-03-05 12:00:00.000000 UTC"}


def run(workdir: Path) -> None:
    demo = [*HELDOUT, "demo", NAME, "--output", str(workdir / "review")]
    subprocess.run(demo, cwd=REPOSITORY, check=True, capture_output=True)
    course = load_course(workdir / "review")
    enlarge(course)
    measure(course)
    time_formgrader(course)


def enlarge(course: Course) -> None:
    with open_gradebook(course) as gradebook:
        layout = align_gradebook(gradebook, load_assignment(course, NAME))
        originals = [read_result(course, NAME, who) for who in read_marks(gradebook, course, NAME)]
        copies = [f"copy-{number:04}" for number in range(STUDENTS - len(originals))]
        with transaction(gradebook) as connection:
            for student, original in zip(copies, cycle(originals)):
                result = replace(original, student=student)
                submission = Submission(student, TIMESTAMP)
                graded = result_files(result, submission, "")
                record = Record(student, "", digest(graded[RESULTS_FILE]))
                store_result(connection, layout, result, submission, record)
                files.replace(course, course.folder(course.autograded, NAME, student), graded)
                files.replace(course, course.folder(course.submitted, NAME, student), TIMESTAMP)
        refresh_reports(course, gradebook, NAME, copies)


class Browser:
    def __init__(self, address: str) -> None:
        self.address = address
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self.times: dict[str, list[float]] = {}
        self.key = ""
        self.key = re.search(r'write-key" content="(.*?)"', self.ask("", address))[1]
        self.ask("", "/preferences", {"who": "benchmark"})

    def ask(self, label: str, path: str, form: dict | None = None) -> str:
        body = json.dumps(form).encode() if form else None
        request = Request(urljoin(self.address, path), body, {"X-Heldout-Write": self.key})
        start = time.perf_counter()
        with self.opener.open(request) as response:
            text = response.read().decode()
        if label:
            self.times.setdefault(label, []).append(1000 * (time.perf_counter() - start))
        return text

    def save(self, label: str, page: str, **values: object) -> None:
        action = re.search(r'action="([^"]*/marks\?[^"]*)"', page)[1]
        seen = dict(re.findall(r'name="seen" value="(\S+) (\S+)"', page))
        self.ask(label, html.unescape(action), {"seen": seen, **values})


def measure(course: Course) -> None:
    server = subprocess.Popen(
        [*HELDOUT, "review"], cwd=course.root, stdout=subprocess.PIPE, text=True
    )
    try:
        browser = Browser(re.search(r"http://\S+", server.stdout.readline())[0])
        with open_gradebook(course) as gradebook:
            _use_every_page(browser)
            _follow_another_program(browser, gradebook)
            _edit_a_rubric_item_that_all_have(browser, gradebook)
            everyone = list(read_marks(gradebook, course, NAME).values())
        print(f"heldout review, {len(everyone):,} students, over HTTP, {REPEATS} times each")
        print(f"{'':50}{'median':>10}{'slowest':>10}")
        for label, times in browser.times.items():
            print(f"{label:50}{median(times):7.0f} ms{max(times):7.0f} ms")
        start = time.perf_counter()
        while not all(reports_are_current(course, marks) for marks in everyone):
            if time.perf_counter() - start > PATIENCE_SECONDS:
                raise RuntimeError("The reports did not catch up with the marks.")
            time.sleep(0.5)
        label = "All reports rewritten after the last rubric edit"
        print(f"{label:50}{time.perf_counter() - start:7.0f} s")
    finally:
        server.kill()
        server.communicate()


def _use_every_page(browser: Browser) -> None:
    home = f"/assignments/{NAME}/"
    for turn in range(REPEATS):
        browser.ask("Overview", home)
        handles = re.findall(r"students/(\w+)", browser.ask("Students", home + "students"))
        browser.ask("One student", f"{home}students/{handles[turn]}")
        browser.ask("Their report", f"{home}students/{handles[turn]}/report?notebook={NAME}")
        browser.save("Save one mark", browser.ask("Mark an answer", home + "mark"), score=1)
        group = browser.ask("A group", home + "groups")
        size = group.count('name="seen"')
        browser.save(f"Save for a group of {size}", group, note=f"Comment {turn}")


def _follow_another_program(browser: Browser, gradebook) -> None:
    """The slowest case: the server has to read all the marks again."""
    for turn in range(REPEATS):
        gradebook.update_or_create_student("copy-0000", first_name=f"Copy {turn}")
        browser.ask("Overview, just after another program wrote", f"/assignments/{NAME}/")


def _edit_a_rubric_item_that_all_have(browser: Browser, gradebook) -> None:
    home = f"/assignments/{NAME}/"
    exercise = re.search(r"/rubric\?exercise=([\w/]+)", browser.ask("", home + "mark"))[1]
    question = Question(NAME, *exercise.split("/"))
    seen = {handle: entry.version for handle, entry in read_entries(gradebook, question).items()}
    item = min(read_rubric(gradebook, question))
    browser.ask("", f"{home}marks?exercise={exercise}", {"seen": seen, "items": [item]})
    for turn in range(REPEATS):
        version = read_rubric(gradebook, question)[item].version
        edit = {"version": version, "points": turn % 2, "comment": f"Wording {turn}"}
        browser.ask("Edit a rubric item that all have", f"{home}rubric?exercise={exercise}", edit)
        browser.ask("Overview, while their reports are rewritten", home)


def time_formgrader(course: Course) -> None:
    """What its Manage Submissions page waits for, without the HTTP around it."""
    api = NbGraderAPI(CourseDirectory(root=str(course.root), course_id=course.course_id))
    start = time.perf_counter()
    listed = api.get_submissions(NAME)
    label = f"Formgrader's list of {len(listed):,} submissions, once"
    print(f"{label:50}{1000 * (time.perf_counter() - start):7.0f} ms")
