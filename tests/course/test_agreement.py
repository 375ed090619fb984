"""The pages, the report, the export and nbgrader's totals agree, or all say that the mark waits."""

import shutil
import subprocess
import sys
from collections import Counter
from decimal import ROUND_HALF_UP, Decimal
from random import Random

import pytest
from support.building import heldout, markdown, submit, write_notebook
from support.courses import (
    GRADER,
    RIGHT,
    WRONG,
    grade_with_fault,
    gradebook,
    grades,
    mark,
    nbgrader,
    small_course,
    work,
)
from support.lms import run
from support.readers import agreed, exported, report, text
from support.reviewing import Client, Server
from support.teams import adjust, set_groups

from heldout.course.settings import load_course

POLICY = """
    c.Heldout.timezone = "UTC"
    c.Heldout.due_dates = {"hw": "2027-03-05 12:00"}
    c.Heldout.late_percent_per_day = 10
"""
RUBRIC = '[[essay]]\npoints = 1.25\ncomment = "Sound."\n'
# With this grader, the wrong answer earns all of ex1.
LAX = GRADER.replace("-5", "2")
MARK_PAGE = "assignments/hw/mark?exercise=hw/essay"


def late_by(days):
    return f"2027-03-{5 + days:02} 11:00:00.000000 UTC"


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    root = small_course(tmp_path_factory.mktemp("marked") / "course", POLICY)
    write_notebook(root / "graders/hw/rubrics.toml", RUBRIC)
    for student, code in {"a": RIGHT, "b": WRONG, "c": WRONG}.items():
        submit(root, student, "hw", {"hw.ipynb": work(code), "timestamp.txt": late_by(0)})
    assert heldout(root, "grade", "hw").returncode == 0
    for student in "abc":
        mark(root, student, "essay", 3)
    return root


@pytest.fixture
def root(marked, tmp_path):
    return shutil.copytree(marked, tmp_path / "course")


@pytest.fixture
def client(root):
    with Server(root) as server:
        yield Client(server)


def test_a_fixed_grader_holds_back_every_mark_that_it_has_not_given(root, client):
    assert agreed(root, client) == {"a": 9, "b": 5, "c": 5}
    write_notebook(root / "graders/hw/test_ex1.py", LAX)
    assert agreed(root, client) == dict.fromkeys("abc")
    status, said = run(root, "export", "hw", "--output", "marks.csv")
    assert (status, "Run `heldout grade hw`" in said) == (1, True)

    done = heldout(root, "grade", "hw", "--student", "a", "--student", "b")
    assert "ran 2 submissions" in done.stdout and "1 other submission" in done.stdout
    assert agreed(root, client) == {"a": 9, "b": 7, "c": None}
    # Taking the edit back needs no regrade of those who never met it.
    write_notebook(root / "graders/hw/test_ex1.py", GRADER)
    assert agreed(root, client) == {"a": None, "b": None, "c": 5}


def test_running_the_source_notebook_or_editing_a_rubric_changes_nothing(root):
    path = root / "source/hw/hw.ipynb"
    path.write_text(path.read_text().replace('"execution_count": null', '"execution_count": 7'))
    write_notebook(root / "graders/hw/rubrics.toml", RUBRIC.replace("1.25", "2"))
    assert agreed(root) == {"a": 9, "b": 5, "c": 5}


def test_export_waits_for_a_running_grade(root):
    command = [sys.executable, "-m", "heldout", "export", "hw", "--output", "marks.csv"]
    with load_course(root).locked("hw", print):
        export = subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)
        assert "Waiting for another heldout" in export.stdout.readline()
        assert not (root / "marks.csv").exists()
    assert "3 marks" in export.communicate()[0]


@pytest.mark.parametrize("options", [[], ["--notebook", "hw"]])
def test_stock_autograde_cannot_pass_off_the_visible_checks_as_the_mark(root, options):
    submit(root, "new", "hw", {"hw.ipynb": work(WRONG)})
    assert nbgrader(root, "autograde", "hw", "--force", *options).returncode == 0
    mark(root, "new", "essay", 3)
    assert grades(root)["b"]["ex1"][0] == 4
    assert {row["status"] for row in exported(root).values()} == {"not graded"}
    heldout(root, "grade", "hw")
    assert agreed(root) == {"a": 9, "b": 5, "c": 5, "new": 5}


def test_a_penalty_and_a_total_add_up(root, client):
    mark(root, "b", "ex2", 0.25)
    submit(root, "b", "hw", {"timestamp.txt": late_by(3)})
    assert agreed(root, client)["b"] == 3.68
    assert exported(root)["b"]["late_penalty"] == "1.57"
    assert "1.57 of your 5.25 points" in text(report(root, "b"))
    assert "3.68  3 days late (-1.57)" in heldout(root, "grade", "hw").stdout


def test_a_late_resubmission_puts_no_penalty_on_the_earlier_work(root, client):
    submit(root, "b", "hw", {"hw.ipynb": work(), "timestamp.txt": late_by(4)})
    assert agreed(root, client)["b"] is None
    assert "penalty" not in text(report(root, "b"))
    with gradebook(root) as book:
        assert not book.find_submission("hw", "b").late_submission_penalty
    heldout(root, "grade", "hw")
    assert agreed(root, client)["b"] == 5.4


def test_a_corrected_time_is_not_new_work(root, client):
    submit(root, "d", "hw", {"hw.ipynb": b"%PDF"})
    heldout(root, "grade", "hw")
    for grade_id in ("ex1", "ex2", "essay"):
        mark(root, "d", grade_id, 2)
    submit(root, "d", "hw", {"timestamp.txt": late_by(1)})
    assert agreed(root, client)["d"] == 5.4
    assert "nothing has changed" in heldout(root, "grade", "hw").stdout
    assert agreed(root, client)["d"] == 5.4
    with gradebook(root) as book:
        assert book.find_submission("hw", "d").timestamp.day == 6
    for step in ("autograded", "feedback"):
        assert (root / step / "d/hw/timestamp.txt").read_text() == late_by(1)


def test_the_pages_count_everyone_that_the_export_has(root, client):
    submit(root, "a", "hw", {"timestamp.txt": "03/05/2027"})
    submit(root, "new", "hw", {"hw.ipynb": work()})
    with gradebook(root) as book:
        book.add_student("absent")
    assert agreed(root, client) == {"a": None, "absent": None, "b": 5, "c": 5, "new": None}
    tile = text(client.page("assignments/hw/").select_one(".tiles .card"))
    assert tile == "Graded 2 of 5 1 time unclear, 1 missing, 1 not graded"


def test_all_of_an_answer_is_shown_and_compared(root, client):
    def hand_in(picture):
        content = work(essay="First part.")
        second = markdown("Second part. ![](attachment:a.png)")
        content["cells"].append(second | {"attachments": {"a.png": {"image/png": picture}}})
        submit(root, "a", "hw", {"hw.ipynb": content})
        heldout(root, "grade", "hw")

    hand_in("AAAA")
    page = client.page(MARK_PAGE)
    assert text(page.select_one(".answer")) == "First part. Second part."
    assert page.select_one(".answer img")["src"].endswith("AAAA")
    assert text(report(root, "a").blockquote) == "First part. Second part."
    assert client.save(page.select_one("#marking"), score=2).ok
    assert agreed(root, client)["a"] == 8
    hand_in("BBBB")
    assert agreed(root, client)["a"] is None
    assert "The answer has changed" in text(client.page(MARK_PAGE))


class Term:
    """Does what people do, and works out by itself what each mark must be if there is one."""

    def __init__(self, root, client, random):
        self.root, self.client, self.random = root, client, random
        self.code = {"a": RIGHT, "b": WRONG, "c": WRONG}
        self.days, self.extension = dict.fromkeys("abcd", 0), dict.fromkeys("abcdef", 0)
        # A typed score, or "item".
        self.essay = dict.fromkeys("abc", 3)
        self.is_lax, self.price = False, 1.25
        # The one whose work counts for each of e and f, who hand in nothing themselves.
        self.partner, self.adjustment = {}, {}

    def total(self, student):
        author = self.partner.get(student, student)
        checks = 6 if self.code[author] == RIGHT else 4 if self.is_lax else 2
        essay = self.price if self.essay[author] == "item" else self.essay[author]
        late = max(0, self.days[author] - self.extension[student])
        exact = Decimal(str(checks + essay)) * (10 - late) / 10
        total = exact.quantize(Decimal("0.01"), ROUND_HALF_UP)
        return float(min(9, max(0, total + Decimal(self.adjustment.get(student, 0)))))

    def regroup(self, _):
        self.partner = {student: self.random.choice("abc") for student in "ef"}
        if self.random.random() < 0.3:
            del self.partner["f"]
        groups = {student: self.partner.get(student, student) for student in "abcdef"}
        assert set_groups(self.root, groups.items())[0] == 0
        for student, row in exported(self.root).items():
            if row["status"] == "group unclear":
                assert adjust(self.client, student, self.adjustment[student]).ok

    def adjust(self, _):
        student = self.random.choice([*self.partner, *self.partner.values()])
        points = self.random.choice([-1.5, 0, 2])
        assert adjust(self.client, student, points).ok
        self.adjustment[student] = points

    def hand_in(self, student):
        student = self.partner.get(student, "d" if student == "f" else student)
        self.code[student] = self.random.choice([RIGHT, WRONG])
        self.days[student] = self.random.randrange(4)
        content = work(self.code[student], self.random.choice(["Because.", "Symmetry."]))
        files = {"hw.ipynb": content, "timestamp.txt": late_by(self.days[student])}
        submit(self.root, student, "hw", files)

    def edit_grader(self, _):
        self.is_lax = not self.is_lax
        write_notebook(self.root / "graders/hw/test_ex1.py", LAX if self.is_lax else GRADER)

    def mark(self, student):
        links = self.client.page("assignments/hw/students").select("#found a")
        for link in (link for link in links if link.text == student):
            form = self.client.page(link["href"]).find(id="hw/essay").form
            items = [int(box["value"]) for box in form.select("[name=items]")]
            typed = self.random.choice([None, self.price, 0.35] if items else [0.35])
            assert self.client.save(form, items=items, score=typed).ok
            self.essay[self.partner.get(student, student)] = "item" if typed is None else typed

    def edit_rubric(self, _):
        for field in self.client.page(MARK_PAGE).select(".item-form [name=version]"):
            self.price = self.random.choice([0.75, 1.25, 2.05])
            edit = {"version": field["value"], "points": self.price, "comment": "Sound."}
            assert self.client.post(field.parent["action"], **edit).ok

    def extend(self, student):
        self.extension[student] = self.random.randrange(3)
        assert run(self.root, "extend", "hw", student, "--days", self.extension[student])[0] == 0

    def grade_one(self, student):
        heldout(self.root, "grade", "hw", "--jobs", 1, "--student", student)

    def grade(self, _):
        assert heldout(self.root, "grade", "hw", "--jobs", 1).returncode == 0
        assert "not graded" not in {row["status"] for row in exported(self.root).values()}

    def kill(self, _):
        points = [("heldout.model.trees", "_swap"), ("heldout.gradebook.marks", "write_result")]
        grade_with_fault(self.root, *self.random.choice(points), self.random.randint(1, 3), "kill")


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.system)])
def test_they_agree_after_every_step_of_a_term(root, client, seed):
    random = Random(seed)
    term = Term(root, client, random)
    client.page(MARK_PAGE)
    steps = 4 * ["hand_in", "mark", "mark"] + 2 * ["edit_rubric", "extend", "grade", "kill"]
    steps += ["edit_grader", "edit_grader", "grade_one", "grade", "regroup", "adjust", "adjust"]
    random.shuffle(steps)
    final = Counter()
    for step in ["regroup", *steps, "grade"]:
        getattr(term, step)(random.choice("abcdef"))
        totals = {who: total for who, total in agreed(root, client).items() if total is not None}
        assert totals == {student: term.total(student) for student in totals}, step
        final.update(list(totals))
    assert final.total() > 10 and final["e"] + final["f"] > 3
