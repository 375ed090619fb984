"""One student stays one person, and two never become one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import submit
from support.lms import (
    CANVAS_HEADER,
    MOODLE_HEADER,
    moodle_file,
    moodle_row,
    run,
    small_course,
    submitted,
    write_csv,
    write_zip,
)

from heldout.course.settings import check_name
from heldout.lms.directory import Directory, match_people
from heldout.lms.downloads import Download, Sender, place
from heldout.lms.sheets import Sheet, SheetRow
from heldout.model.people import EMAIL, LABEL, Person, within


@pytest.fixture
def course(tmp_path):
    return small_course(tmp_path)


def collect(course, name, files, roster=None):
    """Each file holds its own name, so the result shows whose it became."""
    download = write_zip(course / "in.zip", {file: file for file in files})
    options = ["--roster", write_csv(course / "roster.csv", roster)] if roster else []
    _, text = run(course, "collect", name, download, *options)
    owners = {
        data.decode(): student
        for student, own in submitted(course, name).items()
        for data in own.values()
    }
    return [owners.get(file) for file in files], text


def moodle(*people):
    return [moodle_file(name, participant, "work.ipynb") for participant, name, *_ in people]


def worksheet(*people):
    return [
        MOODLE_HEADER,
        *(moodle_row(n, name, f"{login}@example.org") for n, name, login in people),
    ]


def test_moodle_with_worksheets(course):
    first = (1, "A Twin", "s1"), (2, "A Twin", "s2")
    # The same numbers come back, on other people.
    second = (1, "A Twin", "s2"), (2, "New Name", "s1")
    assert collect(course, "hw1", moodle(*first), worksheet(*first))[0] == ["s1", "s2"]
    assert collect(course, "hw2", moodle(*second), worksheet(*second))[0] == ["s2", "s1"]


def test_moodle_without_a_roster(course):
    first = (1, "Élève Un"), (2, "A Twin"), (3, "A Twin")
    second = (11, "Élève Un"), (12, "A Twin"), (1, "New Student")
    assert collect(course, "hw1", moodle(*first))[0] == ["1", "2", "3"]
    owners, text = collect(course, "hw2", moodle(*second))
    assert owners == ["1", "12", "1-2"]
    assert "12 (A Twin) is a new student, though the name is also that of 2 or 3" in text


def test_namesakes_wait_for_the_worksheet_once_one_has_told_them_apart(course):
    first = (1, "A Twin", "s1"), (2, "A Twin", "s2"), (3, "Only One", "s3")
    second = (11, "A Twin", "s2"), (13, "Only One", "s3")
    collect(course, "hw1", moodle(*first), worksheet(*first))
    owners, text = collect(course, "hw2", moodle(*second))
    assert owners == [None, "s3"]
    assert "A Twin (11): could be s1 or s2" in text
    assert collect(course, "hw2", moodle(*second), worksheet(*second))[0] == ["s2", "s3"]


def test_another_assignments_worksheet_serves_as_a_class_list(course):
    old = worksheet((1, "Student One", "s1"), (2, "Student Two", "s2"))
    owners, text = collect(course, "hw2", moodle((2, "Student One"), (7, "Student Two")), old)
    assert owners == ["s1", "s2"]
    assert "is not this download's worksheet" in text
    assert "timestamp.txt" not in submitted(course, "hw2")["s1"]


@pytest.mark.parametrize(("roster_first", "ids"), [(True, ["s1", "s2"]), (False, ["101", "102"])])
def test_canvas_with_a_roster_for_one_assignment_only(course, roster_first, ids):
    files = ["twina_101_9_work.ipynb", "twina_102_8_work.ipynb"]
    roster = [CANVAS_HEADER, *(["Twin, A", f"10{n}", f"00{n}", f"s{n}", "1"] for n in (1, 2))]
    assert collect(course, "hw1", files, roster if roster_first else None)[0] == ids
    assert collect(course, "hw2", files, None if roster_first else roster)[0] == ids


def test_a_class_list_never_guesses(course):
    files = moodle((1, "Élève Un"), (2, "A Twin"), (3, "Not Listed"))
    roster = [["id", "name", "LMS id"], ["001", "UN, Eleve"], ["2", "A Twin"], ["3", "A Twin"]]
    roster.append(["4", "Sent Nothing"])
    owners, text = collect(course, "hw1", files, roster)
    assert owners == ["001", None, None]
    assert "A Twin (2): could be 2 or 3" in text
    assert "Not Listed (3): matches no row" in text
    assert "4 (Sent Nothing)" in text
    roster[3].append("2")
    assert collect(course, "hw1", files, roster)[0] == ["001", "3", None]


def test_an_id_that_lost_its_zeros_is_the_same_student(course):
    files = ["Student One.ipynb"]
    assert collect(course, "hw1", files, [["id", "name"], ["007", "Student One"]])[0] == ["007"]
    assert collect(course, "hw2", files, [["id", "name"], ["7", "Student One"]])[0] == ["007"]


def test_students_of_nbgraders_exchange_keep_their_ids(course):
    submit(course, "s1", "hw1", {"hw1.ipynb": b""})
    people = [(5, "Student One", "S1")]
    assert collect(course, "hw2", moodle(*people), worksheet(*people))[0] == ["s1"]


def canvas_roster(*people):
    return [CANVAS_HEADER, *([name, user, "", f"s{user}", "A"] for user, name in people)]


def test_a_number_in_a_canvas_groups_name_is_not_a_user(course):
    files = [
        "team_2_101_9001_work.ipynb",
        "team_3_LATE_102_9002_work.ipynb",
        "team_4_103_text.html",
        "fourstudent_104_9004_2025_work.ipynb",
    ]
    people = [(2, "Two, Student"), (101, "A"), (102, "B"), (103, "C"), (104, "Four, Student")]
    assert collect(course, "hw1", files, canvas_roster(*people))[0] == [
        "s101", "s102", "s103", "s104"
    ]  # fmt: skip


@pytest.mark.parametrize("roster", [None, canvas_roster((2, "Two, Student"), (7, "Seven"))])
def test_a_canvas_name_with_two_readings_is_refused(course, roster):
    files = ["team_2_101_9001_work.ipynb", "seven_7_9002_work.ipynb", "seven_7_9003_1_data.csv"]
    owners, text = collect(course, "hw1", files, roster)
    assert owners[0] is None
    assert owners[1] == owners[2] is not None
    assert "could be from team (2) or from the group team_2 (101). Collect with" in text


def test_a_later_clean_roster_mends_the_names(course):
    download = write_zip(course / "in.zip", {"s1.ipynb": b""})
    said = []
    for encoding in ("cp1254", "utf-8"):
        roster = write_csv(
            course / "r.csv", [["id", "name"], ["s2", "Şükrü"], ["s1"]], ",", encoding
        )
        said.append(run(course, "collect", "hw1", download, "--roster", roster)[1])
    assert 'read as windows-1252, which gives "Þükrü". Is that wrong? Save it as' in said[0]
    assert "not Unicode" not in said[1]
    assert "s2 (Şükrü)" in run(course, "collect", "hw1", download)[1]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text(min_size=1), min_size=1, max_size=6))
def test_new_ids_are_distinct_folder_names(labels):
    directory = Directory({})
    ids = [directory.add(Person("", ((LABEL, label),))) for label in labels]
    assert len({student.casefold() for student in ids}) == len(labels)
    for student in ids:
        check_name(student, "an id")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_over_a_term_every_mark_reaches_its_own_row(data):
    names = data.draw(
        st.lists(st.sampled_from(["A Twin", "B Twin", "C", "D"]), min_size=1, max_size=6)
    )
    directory = Directory({})
    for name in ("hw1", "hw2", "hw3"):
        numbers = data.draw(st.permutations(range(len(names))))
        keys = [(within("moodle", name), str(number)) for number in numbers]
        listed = [Person(names[i], ((EMAIL, f"s{i}@x"), key)) for i, key in enumerate(keys)]
        sheet = Sheet("moodle", None, [SheetRow(i, person) for i, person in enumerate(listed)])
        sent = data.draw(st.sets(st.sampled_from(range(len(names))), min_size=1))
        senders = [Sender(Person(names[i], (keys[i],)), []) for i in sorted(sent)]
        for has_roster in data.draw(st.lists(st.booleans(), min_size=1, max_size=2)):
            place(download := Download("Moodle", directory), senders, sheet if has_roster else None)
            assert not (has_roster and download.unplaced)
            matches = match_people(listed, directory.students)
            rows = {match.student: i for i, match in enumerate(matches)}
            for student, sender in download.senders.items():
                assert keys[rows[student]] == sender.person.keys[0]
