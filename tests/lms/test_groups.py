"""Moodle's group assignments, whose folders carry a group's id and not a participant's."""

import shutil

import pytest
from support.building import heldout, submit
from support.lms import (
    GERMAN_HEADER,
    MOODLE_HEADER,
    moodle_file,
    moodle_row,
    read_csv,
    run,
    small_course,
    snapshot,
    submitted,
    work,
    write_csv,
    write_zip,
)

RIGHT, SIX, FOUR = work(), work(square="0"), work(double="0")
# Each group's id is the participant number of somebody in another group.
FOLDERS = {
    moodle_file("Red", 2): RIGHT,
    moodle_file("Blue", 3): SIX,
    moodle_file("Green team", 1): FOUR,
}
MEMBERS = {
    1: ("Student Green Team", "Red"),
    2: ("Student Red", "Blue"),
    3: ("Student Blue", "Green_team"),
    4: ("Student Four", "Green_team"),
}
SHEETS = pytest.mark.parametrize(
    ("header", "is_blind"), [(MOODLE_HEADER, False), (MOODLE_HEADER, True), (GERMAN_HEADER, True)]
)


def worksheet(root, header, is_blind, members=MEMBERS):
    rows = [[*header[:4], "Group" if header is MOODLE_HEADER else "Gruppe", *header[4:]]]
    for number, (name, group) in members.items():
        row = moodle_row(number, name, f"s{number}@example.org")
        rows.append([*row[:4], group, *row[4:]])
    return write_csv(root / "sheet.csv", [[row[0], *row[3:]] if is_blind else row for row in rows])


def collect(root, files, *options):
    return run(root, "collect", "hw1", write_zip(root / "in.zip", files), *options)


def notebooks(root):
    found = submitted(root).items()
    return {student.removeprefix("s"): files["hw1.ipynb"] for student, files in found}


@pytest.fixture(scope="module")
def graded_without_a_roster(tmp_path_factory):
    root = small_course(tmp_path_factory.mktemp("groups"))
    collect(root, FOLDERS)
    heldout(root, "grade", "hw1")
    return root


@SHEETS
def test_collect_gives_a_groups_work_to_nobody_outside_it(tmp_path, header, is_blind):
    root = small_course(tmp_path)
    sheet = worksheet(root, header, is_blind)
    status, text = collect(root, FOLDERS, "--roster", sheet)
    assert (status, notebooks(root)) == (0, {"1": RIGHT, "2": SIX, "3": FOUR})
    assert "2 students work in 1 group" in text and "Handed in nothing" not in text
    before = snapshot(root)
    run(root, "collect", "hw1", root / "in.zip", "--roster", sheet)
    assert snapshot(root) == before
    # Nor is a group's id taken for a participant's when the worksheet is left out later.
    collect(root, FOLDERS)
    members = [submitted(root)[f"{n}" if is_blind else f"s{n}"]["hw1.ipynb"] for n in (1, 2, 3)]
    assert members == [RIGHT, SIX, FOUR]


def test_each_members_row_of_the_worksheet_gets_the_mark(tmp_path):
    root = small_course(tmp_path)
    sheet = worksheet(root, MOODLE_HEADER, False)
    collect(root, FOLDERS, "--roster", sheet)
    assert "ran 3 submissions" in heldout(root, "grade", "hw1").stdout
    assert run(root, "export", "hw1", "--sheet", sheet, "--output", "out.csv")[0] == 0
    grades = [row[5] for row in read_csv(root / "out.csv")[1:]]
    assert grades == ["100.00", "60.00", "40.00", "40.00"]


@pytest.mark.parametrize(
    ("groups", "folder", "words"),
    [
        (["Standardgruppe"] * 2, ("Standardgruppe", 0), "who have no one group"),
        (["Team 1 1", "Team 11"], ("Team 11", 5), "are named alike"),
    ],
)
def test_a_folder_that_is_no_one_groups_is_not_shared_out(tmp_path, groups, folder, words):
    root = small_course(tmp_path)
    members = {number: (f"Student {number}", group) for number, group in enumerate(groups, 1)}
    sheet = worksheet(root, GERMAN_HEADER, False, members)
    status, text = collect(root, {moodle_file(*folder): RIGHT}, "--roster", sheet)
    assert (status, words in text, submitted(root)) == (1, True, {})


def test_work_that_came_another_way_is_not_replaced_by_the_groups(tmp_path):
    root = small_course(tmp_path)
    submit(root, "s3", "hw1", {"hw1.ipynb": RIGHT})
    for _ in range(2):
        text = collect(root, FOLDERS, "--roster", worksheet(root, MOODLE_HEADER, False))[1]
        assert (notebooks(root)["3"], notebooks(root)["4"]) == (RIGHT, FOUR)
        assert "s3 and s4 are in Green_team, and handed in different work" in text


@SHEETS
def test_export_gives_a_groups_mark_to_nobody_outside_it(
    graded_without_a_roster, tmp_path, header, is_blind
):
    root = shutil.copytree(graded_without_a_roster, tmp_path / "course")
    sheet = worksheet(root, header, is_blind)
    status, text = run(root, "export", "hw1", "--sheet", sheet, "--output", "out.csv")
    titles, *rows = read_csv(root / "out.csv")
    grades = {row[0]: row[titles.index(header[4])] for row in rows}
    assert (status, grades) == (1, {"Participant 1": "100.00", "Participant 2": "60.00"})
    assert "Green team (1) is a group" in text


def test_reports_are_not_packed_under_a_number_that_may_be_a_groups(graded_without_a_roster):
    root = graded_without_a_roster
    for sheet in ([], ["--sheet", worksheet(root, MOODLE_HEADER, False)]):
        status, _ = run(root, "export", "hw1", *sheet, "--output", "o.csv", "--reports", "r.zip")
        assert (status, (root / "r.zip").exists()) == (2, False)


def test_old_moodle_gives_each_member_a_folder(tmp_path):
    root = small_course(tmp_path)
    files = {moodle_file(f"{group}-{name}", n): name for n, (name, group) in MEMBERS.items()}
    collect(root, files, "--roster", worksheet(root, MOODLE_HEADER, False))
    assert notebooks(root) == {str(n): name.encode() for n, (name, _) in MEMBERS.items()}
