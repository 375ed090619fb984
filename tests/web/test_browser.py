import csv
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from support.browsing import HOSTILE_HTML, in_both_browsers
from support.building import heldout, submit
from support.reviewed_course import BODIES, NAME, lesson
from support.reviewing import Client, Server, proxied

from heldout.course.settings import load_course
from heldout.gradebook.marks import read_marks
from heldout.model.marks import Question


@pytest.fixture
def desk(root):
    """A server with nothing marked yet."""
    with Server(root) as running:
        yield running


@pytest.fixture(scope="module")
def long_winded(graded, tmp_path_factory):
    root = shutil.copytree(graded, tmp_path_factory.mktemp("long") / "course")
    why = "And so on.\n\n" * 40 + "**The end**: $\\cancel{x}$"
    submit(root, "student-01", NAME, {"hw.ipynb": lesson(BODIES["student-01"], why, "So.")})
    heldout(root, "grade", NAME, "--student", "student-01")
    with Server(root) as running:
        yield running


@pytest.fixture
def sign_in(tab):
    def sign(server, who, path="", **options):
        page = tab(**options)
        page.goto(
            f"{server.base}assignments/{NAME}/{path}{'&' if '?' in path else '?'}" + token(server)
        )
        page.get_by_label("Your name").fill(who)
        press_and_load(page, "Enter")
        return page

    return sign


def token(server):
    return server.address.partition("?")[2]


@contextmanager
def loading(page):
    """Waits for a new document. Playwright's own wait misses Back and Forward in Firefox."""
    page.evaluate("window.isOld = true")
    yield
    page.wait_for_function("() => !window.isOld && document.readyState === 'complete'")


def press_and_load(page, key):
    with loading(page):
        page.keyboard.press(key)


def click_and_load(locator):
    with loading(locator.page):
        locator.click()


def go(page, steps):
    """Back, Forward, or with 0 steps a reload."""
    with loading(page):
        page.evaluate("steps => void setTimeout(() => history.go(steps))", steps)


def handle(page):
    return page.input_value("#marking [name=seen]").split()[0]


def form_state(page):
    boxes = page.locator("#marking [name=items]").evaluate_all("all => all.map(b => b.checked)")
    typed = (page.input_value(f"#marking [name={name}]") for name in ("score", "note"))
    return handle(page), boxes, *typed


def stored(server, grade_id):
    """By student id and by handle."""
    with load_course(server.root).open_gradebook() as book:
        found = read_marks(book, NAME).values()
    question = Question("hw", grade_id)
    return {
        key: own.marks.mark(question) for own in found for key in (own.marks.student, own.handle)
    }


def stored_handle(server, student):
    with load_course(server.root).open_gradebook() as book:
        return read_marks(book, NAME)[student].handle


def report_says(server, student, words):
    path = server.root / "feedback" / student / NAME / "hw.html"
    for _ in range(300):
        if words in path.read_text("utf-8"):
            return True
        time.sleep(0.1)
    return False


def manual_scores(server, grade_id):
    marks = stored(server, grade_id)
    return [marks[student].manual for student in BODIES]


@in_both_browsers
def test_a_class_is_marked_at_two_keystrokes_an_answer(root, sign_in):
    with Server(root) as server:
        page = sign_in(server, "ta-1", "mark")
        assert "When does the mean mislead?" in page.inner_text("aside")
        assert "One outlier can move it far." in page.inner_text("aside")
        for _ in BODIES:
            page.keyboard.press("1" if "number 1" in page.inner_text(".answer") else "2")
            press_and_load(page, "Enter")
        assert "Every answer is marked" in page.inner_text("main")
        assert manual_scores(server, "why") == [3, 1, 1, 1]
        assert report_says(server, "student-01", "Names the outlier.")

        page.get_by_text("Edit the rubric").click()
        page.get_by_label("Points").nth(1).fill("1.5")
        page.get_by_label("Comment").nth(1).fill("A fair example.")
        press_and_load(page, "Enter")
        assert page.inner_text("#toast") == "Rubric saved, 3 marks changed"
        assert report_says(server, "student-02", "A fair example.")

        click_and_load(page.get_by_text("go to what is left"))
        for _ in BODIES:
            page.keyboard.press("f")
            press_and_load(page, "Enter")
        assert report_says(server, "student-01", "<b>9</b> / 10")

    heldout(root, "export", NAME, "--output", "grades.csv")
    with (root / "grades.csv").open(encoding="utf-8-sig") as file:
        totals = [row["total"] for row in csv.DictReader(file)]
    assert totals == ["9", "3.5", "3.5", "3.5", ""]


@in_both_browsers
def test_back_forward_and_reload_keep_the_answer_behind_a_proxy(root, tmp_path, sign_in):
    with Server(root, "--prefix", "/user/ta/review") as behind, proxied(behind, tmp_path) as server:
        page = sign_in(server, "ta-1", "mark")
        first = handle(page)
        page.keyboard.type("1cFirst.")
        press_and_load(page, "Control+Enter")
        second = handle(page)
        page.keyboard.type("2cSecond.")
        unsaved = second, [False, True], "", "Second."

        go(page, -1)
        assert form_state(page) == (first, [True, False], "", "First.")
        go(page, 1)
        assert form_state(page) == unsaved
        go(page, 0)
        assert form_state(page) == unsaved
        assert page.is_visible(".unsaved")
        go(page, -1)
        page.keyboard.press("2")
        press_and_load(page, "Enter")
        marks = stored(server, "why")
        assert (marks[first].manual, marks[first].note) == (4, "First.")
        assert manual_scores(server, "why").count(None) == 3

        assert form_state(page) == unsaved
        click_and_load(page.get_by_text("Show names"))
        assert form_state(page) == unsaved
        click_and_load(page.get_by_text("Whole notebook"))
        assert "week1" in page.frame_locator("iframe").locator("h1").inner_text()
        assert all(address.startswith((server.base, "data:")) for address in page.requests)


@in_both_browsers
def test_a_tired_persons_slips_save_what_the_page_shows(desk, sign_in):
    page = sign_in(desk, "ta-1", "mark")
    first = handle(page)
    page.keyboard.type("cSee me.")
    press_and_load(page, "Control+Enter")
    assert (handle(page), "Still no score" in page.inner_text("#toast")) == (first, True)

    page.keyboard.type("f1")
    page.get_by_text("Edit the rubric").click()
    page.get_by_label("Points").last.fill("0")
    page.get_by_placeholder("What the student reads").last.fill("Mind $k<n$.")
    press_and_load(page, "Enter")
    assert form_state(page) == (first, [True, False, False], "4", "See me.")
    assert page.locator(".items math").count() == 1
    assert "The score is 4, but the ticked items give 3." in page.inner_text("#marking")
    page.keyboard.type("13")
    press_and_load(page, "Enter")
    assert stored(desk, "why")[first].manual == 4

    second = handle(page)
    page.keyboard.type("s1,5")
    press_and_load(page, "Enter")
    assert stored(desk, "why")[second].manual == 1.5
    press_and_load(page, "m")
    page.keyboard.type("s0")
    press_and_load(page, "Enter")
    assert stored(desk, "why")[second].manual == 0

    third, asked = handle(page), []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.keyboard.type("f2\n")
    page.keyboard.press("x")
    press_and_load(page, "Enter")
    assert asked == ["The score is 4, but the ticked items give 1. Save 4?"]
    assert stored(desk, "why")[third].manual == 1


@in_both_browsers
def test_two_tas_see_each_other_and_overwrite_nothing_unasked(desk, sign_in):
    first, second = (sign_in(desk, who, "mark") for who in ("ta-1", "ta-2"))
    shared, own = handle(first), handle(second)
    press_and_load(second, "ArrowLeft")
    assert (handle(second), "ta-1 has it open" in second.inner_text("#answer")) == (shared, True)
    second.keyboard.type("0cToo vague.")
    first.keyboard.press("f")
    press_and_load(first, "Enter")

    # A reload must not make the colleague's mark pass for one that was seen.
    go(second, 0)
    assert "marked by ta-1" in second.inner_text("#answer")
    second.keyboard.press("Enter")
    second.wait_for_selector("dialog[open]")
    said = second.inner_text("dialog")
    assert "ta-1 changed the mark for why after you opened it. It is now 4 / 4" in said
    # Typing on regardless overwrites nothing, and loses nothing.
    second.keyboard.press("Enter")
    assert second.input_value("textarea") == "Too vague."
    assert stored(desk, "why")[shared].manual == 4
    second.get_by_text("Save and next").click()
    click_and_load(second.get_by_text("Replace it with mine"))
    assert stored(desk, "why")[shared].manual == 0
    assert handle(first) == own != handle(second)

    second.keyboard.press("1")
    first.get_by_text("Edit the rubric").click()
    first.get_by_label("Points").first.fill("1")
    press_and_load(first, "Enter")
    second.keyboard.press("Enter")
    click_and_load(second.get_by_role("button", name="Reload the page"))
    assert second.get_attribute("[name=score]", "placeholder") == "1"
    press_and_load(second, "Enter")
    assert second.inner_text("#toast") == "Saved 1 / 4."

    press_and_load(first, "m")
    assert (handle(first), "marked by ta-2" in first.inner_text("#answer")) == (shared, True)
    click_and_load(first.get_by_text("Whole notebook"))
    newest, oldest = first.locator("#history .row").all_inner_texts()
    assert "4 → 0" in newest and "ta-2" in newest
    assert "not marked → 4" in oldest and "ta-1" in oldest


@in_both_browsers
def test_a_group_and_a_whole_submission_are_each_one_save(desk, sign_in):
    page = sign_in(desk, "ta-1", "groups")
    assert page.inner_text("h1") == "2 students, 0 / 4"
    page.get_by_label("Override").fill("2")
    page.get_by_label("Comment").fill("Half is right.")
    page.get_by_text("Who gets it").click()
    page.locator("[name=seen]").first.uncheck()
    click_and_load(page.get_by_text("Show names"))
    assert page.locator("[name=seen]:checked").count() == 1
    page.locator("[name=seen]").first.check()
    click_and_load(page.get_by_text("Save for the group"))
    assert manual_scores(desk, "mean") == [None, 2, 2, None]
    assert report_says(desk, "student-03", "Half is right.")
    page.get_by_label("Override").fill("")
    click_and_load(page.get_by_text("Save for the group"))
    assert stored(desk, "mean")["student-03"].comment == ""

    page.goto(f"{desk.base}assignments/{NAME}/students/{stored_handle(desk, 'student-05')}")
    for field, score in zip(page.locator("[name=score]").all(), "321", strict=True):
        field.fill(score)
    colleague = Client(desk, "ta-2")
    assert colleague.save(colleague.page(page.url).find(id="hw/how").form, score=2).ok
    page.get_by_text("Save all changes").click()
    click_and_load(page.get_by_text("Keep theirs"))
    assert (page.inner_text("#toast"), page.inner_text(".sum")) == ("Saved 2 marks.", "7 / 10")


@in_both_browsers
def test_a_long_answer_scrolls_by_keyboard_with_the_score_in_view(long_winded, sign_in):
    path = f"mark?exercise=hw/why&answer={stored_handle(long_winded, 'student-01')}"
    page = sign_in(long_winded, "ta-1", path, viewport={"width": 1280, "height": 700})
    for _ in range(12):
        page.keyboard.press("PageDown")
    for selector in (".answer strong", "[name=score]", "#marking .primary"):
        box = page.locator(selector).bounding_box()
        assert 0 < box["y"] < 700 - box["height"]
    # Browsers differ in what they draw of MathML by themselves.
    stroke = page.locator("[notation]").evaluate("one => getComputedStyle(one).backgroundImage")
    assert "linear-gradient" in stroke
    page.keyboard.press("a")
    assert page.inner_text(".answer:visible").endswith("**The end**: $\\cancel{x}$")


def test_search_forgives_accents_order_and_punctuation(root, sign_in):
    names = [("José", "O’Example"), ("Wei", "Zhang"), ("Søren", "Sample")]
    with closing(sqlite3.connect(root / "gradebook.db")) as database, database:
        rows = [(*name, student) for name, student in zip(names, BODIES, strict=False)]
        database.executemany("UPDATE student SET first_name = ?, last_name = ? WHERE id = ?", rows)
    with Server(root) as server:
        page = sign_in(server, "ta-1", "students")
        typed = {"jose": 1, "o'example": 1, "Zhang, Wei": 2, "wei ": 2, "soren": 3, "student-04": 4}
        for words, number in typed.items():
            page.fill("#find", words)
            (row,) = page.locator("#found tr:visible").all_inner_texts()
            assert f"student-0{number}" in row and not page.is_visible("#nobody")
        page.fill("#find", "nobody")
        assert page.is_visible("#nobody")


def test_without_the_token_nothing_is_shown(server, tab):
    page = tab()
    for query in ("", "?token=wrong"):
        assert page.goto(f"{server.base}assignments/{NAME}/students{query}").status == 403
        assert "student-01" not in page.content()
    page.goto(server.address)
    assert "token" not in page.url


def test_a_failed_save_says_so_and_keeps_the_comment(server, sign_in):
    page = sign_in(server, "ta-1", "mark?exercise=hw/why")
    page.context.set_offline(True)
    page.keyboard.type("1cA long thought.")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector("dialog[open]")
    assert "Not saved" in page.inner_text("dialog")
    assert page.input_value("textarea") == "A long thought."


def test_scripts_in_answers_and_names_stay_text_on_a_phone(server, sign_in):
    with closing(sqlite3.connect(server.root / "gradebook.db")) as database, database:
        database.execute("UPDATE student SET first_name = ?", [HOSTILE_HTML])
    page = sign_in(server, "<script>x</script>", "mark", viewport={"width": 360, "height": 700})
    click_and_load(page.get_by_text("Show names"))
    home = f"{server.base}assignments/{NAME}/"
    page.goto(home + "students")
    student = page.get_by_text("student-04").evaluate("link => link.href")
    answer = f"{home}mark?exercise=hw/why&answer={student.rpartition('/')[2]}"
    page.goto(home + "groups")
    group = page.locator(".inner").last.evaluate("link => link.href")

    for address in (home, home + "students", answer, group, student):
        page.goto(address)
        assert "<script>" in page.inner_text("main")
        assert page.title() == f"{NAME} · heldout review"
        assert page.locator("body script, [onerror], [onload], [href^=javascript]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "ValueError" in page.frame_locator("iframe").locator("#exercise-1").inner_text()
    assert all(address.startswith(server.base) for address in page.requests)
