import csv
import sqlite3
import time
from contextlib import closing

import pytest
from support.browsing import HOSTILE_HTML
from support.building import heldout
from support.courses import gradebook as nbgraders_gradebook
from support.reviewed_course import BODIES, NAME
from support.reviewing import Server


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


def press_and_load(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click_and_load(locator):
    with locator.page.expect_navigation():
        locator.click()


def report_says(server, student, words):
    path = server.root / "feedback" / student / NAME / "hw.html"
    for _ in range(300):
        if words in path.read_text("utf-8"):
            return True
        time.sleep(0.1)
    return False


def manual_scores(server, grade_id):
    with nbgraders_gradebook(server.root) as gradebook:
        return [gradebook.find_grade(grade_id, "hw", NAME, who).manual_score for who in BODIES]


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


def test_the_second_of_two_tas_is_told(server, sign_in):
    first = sign_in(server, "ta-1", "mark?exercise=hw/how")
    handle = first.input_value("[name=seen]").split()[0]
    second = sign_in(server, "ta-2", f"mark?exercise=hw/how&answer={handle}")
    first.keyboard.press("f")
    press_and_load(first, "Enter")

    second.keyboard.type("0cToo vague.")
    second.keyboard.press("Control+Enter")
    second.wait_for_selector("dialog[open]")
    assert "ta-1 changed this mark after you opened it. It is now 2 / 2" in second.inner_text(
        "dialog"
    )
    # Typing on regardless overwrites nothing, and loses nothing.
    second.keyboard.press("Enter")
    assert second.input_value("textarea") == "Too vague."
    assert set(manual_scores(server, "how")) == {2, None}

    second.get_by_text("Save and next").click()
    click_and_load(second.get_by_text("Replace it with mine"))
    assert set(manual_scores(server, "how")) == {0, None}
    second.goto(f"{server.base}assignments/{NAME}/students/{handle}")
    newest, oldest = second.locator("#history .row").all_inner_texts()
    assert "2 → 0" in newest and "ta-2" in newest
    assert "not marked → 2" in oldest and "ta-1" in oldest


def test_one_comment_serves_a_group(server, sign_in):
    page = sign_in(server, "ta-1", "groups")
    assert page.inner_text("h1") == "2 students, 0 / 4"
    page.get_by_label("Override").fill("2")
    page.get_by_label("Comment").fill("Half is right.")
    click_and_load(page.get_by_text("Save for the group"))
    assert manual_scores(server, "mean") == [None, 2, 2, None]
    assert report_says(server, "student-03", "Half is right.")
    assert page.get_by_label("Comment").input_value() == "Half is right."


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
