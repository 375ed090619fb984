"""Each page and each save of `heldout review` with 1,000 students, beside Formgrader's list.

The class is the graded demo class of knn_validation, copied until it is large enough.
"""

import json
import re
import shutil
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

from heldout.course.assignment import load_assignment
from heldout.course.attempts import read_attempt
from heldout.course.feedback import settle, stale_reports
from heldout.course.grade import store_result
from heldout.course.results import read_result
from heldout.course.settings import Course, load_course
from heldout.course.status import read_status
from heldout.gradebook.cells import align_cells
from heldout.gradebook.rubrics import read_rubric
from heldout.gradebook.tables import STUDENT
from heldout.model.marks import Question

REPOSITORY = Path(__file__).parents[1]
HELDOUT = [sys.executable, "-m", "heldout"]
NAME = "knn_validation"
STUDENTS = 1_000
REPEATS = 10
PATIENCE_SECONDS = 300


def run(workdir: Path) -> None:
    demo = [*HELDOUT, "demo", NAME, "--output", str(workdir / "review")]
    subprocess.run(demo, cwd=REPOSITORY, check=True, capture_output=True)
    course = load_course(workdir / "review")
    enlarge(course)
    measure(course)
    time_formgrader(course)


def enlarge(course: Course) -> None:
    originals = course.students(NAME)
    numbers = range(STUDENTS - len(originals))
    copies = dict(zip((f"copy-{number:04}" for number in numbers), cycle(originals)))
    for copy, original in copies.items():
        shutil.copytree(course.submitted / original, course.submitted / copy)
    with course.open_gradebook() as book:
        notebooks = align_cells(book, load_assignment(course, NAME))
        status = read_status(course, book, NAME)
        for copy, original in copies.items():
            result = replace(read_result(course, NAME, original), student=copy)
            store_result(
                course, book, status, notebooks, (*read_attempt(course, NAME, copy), result)
            )
        settle(course, book, NAME)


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
        action = re.search(r'action="([^"]*/marks)"', page)[1]
        question = re.search(r'name="question" value="(.*?)"', page)[1].split("/")
        seen = dict(re.findall(r'name="seen" value="(\S+) (\S+)"', page))
        self.ask(label, action, {"decisions": [{"question": question, "seen": seen, **values}]})


def measure(course: Course) -> None:
    server = subprocess.Popen(
        [*HELDOUT, "review"], cwd=course.root, stdout=subprocess.PIPE, text=True
    )
    try:
        browser = Browser(re.search(r"http://\S+", server.stdout.readline())[0])
        with course.open_gradebook() as gradebook:
            _use_every_page(browser)
            _follow_another_program(browser, gradebook)
            _edit_a_rubric_item_that_all_have(browser, course, gradebook)
            status = read_status(course, gradebook, NAME)
        print(f"heldout review, {len(status.students):,} students, over HTTP, {REPEATS} times each")
        print(f"{'':50}{'median':>10}{'slowest':>10}")
        for label, times in browser.times.items():
            print(f"{label:50}{median(times):7.0f} ms{max(times):7.0f} ms")
        start = time.perf_counter()
        while stale_reports(course, status):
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
        browser.save(f"Save for a group of {size}", group, note=f"Comment {turn}", is_group=True)


def _follow_another_program(browser: Browser, gradebook) -> None:
    for turn in range(REPEATS):
        with gradebook.transaction():
            gradebook.update(STUDENT, [{"id": "copy-0000", "first_name": f"Copy {turn}"}])
        browser.ask("Overview, just after another program wrote", f"/assignments/{NAME}/")


def _edit_a_rubric_item_that_all_have(browser: Browser, course: Course, gradebook) -> None:
    home = f"/assignments/{NAME}/"
    exercise = re.search(r"/rubric\?exercise=([\w/]+)", browser.ask("", home + "mark"))[1]
    question = Question(*exercise.split("/"))
    everyone = read_status(course, gradebook, NAME).students.values()
    seen = {own.stored.handle: own.marks.mark(question).version for own in everyone}
    item = read_rubric(gradebook, NAME, question)[0].version
    decision = {"question": question, "seen": seen, "items": [item]}
    browser.ask("", f"{home}marks", {"decisions": [decision]})
    for turn in range(REPEATS):
        version = read_rubric(gradebook, NAME, question)[0].version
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
