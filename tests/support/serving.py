"""A small course that is served, and its students as their browsers and clients are."""

import base64
import contextlib
import csv
import io
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup
from support.building import answer, make_course, markdown, notebook, test_cell, written

from heldout.cli import main
from heldout.course.assignment import load_assignment
from heldout.course.release import release_files
from heldout.course.settings import load_course

INPUT, EXPECTED = "73519", "147038"
RIGHT = "def double(x):\n    return 2 * x"
# It passes the visible check.
SQUARES = "def double(x):\n    return x * x"
HINT = "You squared it. Twice a number is that number plus itself."
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"
GRADERS = {
    "test_all.py": f'''
        import pytest

        @pytest.mark.exercise("ex1")
        def test_large(compare):
            """Doubles a large number."""
            compare("double", {INPUT})

        @pytest.mark.exercise("ex1")
        def test_two(student):
            """Doubles two."""
            assert student.double(2) == 4, "As with {INPUT} and {EXPECTED}."

        @pytest.mark.exercise("ex2")
        def test_choice(compare):
            compare.choice("letter")
    ''',
    "mistakes.py": f'''
        @mistake(of="double")
        def squares(x):
            """{HINT}"""
            return x * x
    ''',
}


def work(code=RIGHT, letter="letter = 'b'", essay="Because."):
    return notebook(
        markdown("# Doubling\n\nWrite `double`."),
        answer("ex1_answer", code),
        test_cell("ex1", "assert double(2) == 4", 4),
        markdown("# A choice"),
        answer("ex2_answer", letter),
        test_cell("ex2", "assert letter in 'abc'", 1),
        markdown("# In words"),
        written("essay", essay, 3),
    )


def saved(*arguments, **options):
    return json.dumps(work(*arguments, **options), indent=1).encode()


def in_hours(hours):
    return f"{datetime.now(UTC) + timedelta(hours=hours):%Y-%m-%d %H:%M} UTC"


def build_course(root, names, config=""):
    """Each assignment is released, and holds the one notebook NAME.ipynb."""
    solution = "### BEGIN SOLUTION\n{}\n### END SOLUTION".format
    source = work(solution(RIGHT), solution("letter = 'b'"), "The model answer.")
    for name in names:
        make_course(root, name, {name: source}, GRADERS, config=config)
    course = load_course(root)
    for name in names:
        files = release_files(course, load_assignment(course, name))
        course.write(course.folder(course.release, name), files)
    return root


def command(folder, *arguments):
    """In this process, which saves starting Python. Gives the exit code and all that it said."""
    said = io.StringIO()
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(said),
        contextlib.redirect_stderr(said),
    ):
        status = main(list(map(str, arguments)))
    return status, said.getvalue()


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def eventually(find, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return found


def environment(**more):
    """Nothing goes through a proxy, and no link is left in the real home folder."""
    own = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    return own | {name: str(value) for name, value in more.items()}


class Served:
    def __init__(self, root, *options):
        self.root, self.options, self.port = root, options, "0"
        self.start()

    def start(self):
        arguments = [sys.executable, "-m", "heldout", "serve", "--port", self.port, *self.options]
        self.process = subprocess.Popen(arguments, cwd=self.root, stdout=subprocess.PIPE, text=True)
        self.base = self.process.stdout.readline().split()[-1]
        self.port = self.base.split("/")[2].split(":")[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def invite(self, students, *options):
        roster = "".join(f"{who},{who.replace('-', ' ').title()}\n" for who in students)
        (self.root / "roster.csv").write_text(f"id,name\n{roster}")
        options = "--url", self.base, "--output", "links.csv", "--roster", "roster.csv", *options
        status, said = command(self.root, "invite", *options)
        assert status == 0, said
        rows = read_rows(self.root / "links.csv")
        self.links = {row["student"] or row["name"]: row["link"] for row in rows}

    def person(self, who):
        return SignedIn(self.base, self.links[who])


class SignedIn:
    def __init__(self, base, link):
        self.base, self.session = base, requests.Session()
        self.session.trust_env = False
        key = self.page(link).select_one("meta[name=write-key]")["content"]
        self.session.headers.update({"X-Heldout-Write": key, "Connection": "close"})

    def get(self, address):
        return self.session.get(urljoin(self.base, address), headers={"Accept": "text/html"})

    def page(self, address):
        response = self.get(address)
        response.raise_for_status()
        return BeautifulSoup(response.text, "html.parser")

    def text(self, address):
        return " ".join(self.page(address).get_text(" ").split())

    def post(self, address, **values):
        return self.session.post(urljoin(self.base, address), json=values)

    def send(self, action, files, assignment="hw", **values):
        files = files if isinstance(files, dict) else {f"{assignment}.ipynb": files}
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items()}
        return self.post(action, assignment=assignment, files=encoded, **values)

    def check(self, files, exercise="ex1", **values):
        response = self.send("check", files, exercise=exercise, **values)
        assert response.ok, response.text
        return response.json()["text"]

    def hand_in(self, files, **values):
        response = self.send("hand-in", files, **values)
        assert response.ok, response.text
        return response.json()["text"]
