"""From a raw download to a filled sheet, with real grading."""

import shutil
import zipfile
from datetime import datetime, timedelta

import pytest
from support.building import heldout, submit
from support.courses import gradebook as nbgraders_gradebook
from support.lms import (
    CANVAS_HEADER,
    GERMAN_HEADER,
    LATE_POLICY,
    MOODLE_HEADER,
    moodle_file,
    moodle_row,
    read_csv,
    run,
    small_course,
    work,
    write_csv,
    write_xlsx,
    write_zip,
)

RIGHT, SIX, FOUR = work(), work(square="0"), work(double="0")
TWO_DAYS_LATE = "Sunday, 12 October 2025, 9:00 AM"


def three_commands(root, download, sheet, lms):
    collected = heldout(root, "collect", "hw1", download, "--roster", sheet)
    assert collected.returncode == 0, collected.stdout + collected.stderr
    graded = heldout(root, "grade", "hw1")
    # The corrupt file needs attention.
    assert (graded.returncode, "cut short" in graded.stdout) == (1, True), graded.stderr
    return heldout(root, "export", "hw1", "--to", lms, "--sheet", sheet, "--output", "out.csv")


def test_canvas_in_three_commands(tmp_path):
    root = small_course(tmp_path, LATE_POLICY)
    students = {
        "101": ("Late, Student", "", "20.00"),
        "102": ("Again, Student", "", "20.00"),
        "103": ("Twin, Élève", "", "12.00"),
        "104": ("Twin, Élève", "3.00", "8.00"),
        "105": ("Corrupt, Student", "", ""),
        "106": ("Missing, Student", "", ""),
        "107": ("Excused, Student", "EX", "EX"),
    }

    def gradebook(when):
        return [
            [*CANVAS_HEADER, "Quiz (70)", "HW 1 (71)", "Current Score"],
            ["    Points Possible", "", "", "", "", "5.00", "20.00", "(read only)"],
            *(
                [name, id, f"00{id}", f"s{id}", "A", "4.50", marks[when], "90.00"]
                for id, (name, *marks) in students.items()
            ),
        ]

    files = {
        "latestudent_LATE_101_901_hw1.ipynb": RIGHT,
        "againstudent_102_902_hw1.ipynb": FOUR,
        "againstudent_102_950_hw1-1.ipynb": RIGHT,
        "twinélève_104_903_hw1.ipynb": FOUR,
        "twinélève_103_904_hw1.ipynb": SIX,
        "corruptstudent_105_905_hw1.ipynb": RIGHT[:200],
        "excusedstudent_107_906_hw1.ipynb": RIGHT,
    }
    sheet = write_csv(root / "grades.csv", gradebook(0))
    exported = three_commands(root, write_zip(root / "in.zip", files), sheet, "canvas")
    header, _, *rows = gradebook(1)
    assert read_csv(root / "out.csv") == [[*row[:5], row[6]] for row in [header, *rows[:4]]]
    assert exported.returncode == 1
    for said in ["s101 (Late, Student) is late by the LMS", "s105 (Corrupt", "s106 (Missing"]:
        assert said in exported.stdout

    (root / "submitted/s101/hw1/timestamp.txt").write_text("2025-10-11 09:00")
    heldout(root, "grade", "hw1")
    run(root, "export", "hw1", "--sheet", sheet, "--output", "out.csv")
    assert read_csv(root / "out.csv")[1][5] == "18.00"


def worksheet(*grades):
    rows = [
        moodle_row(1, "Student Late", "late@example.org", TWO_DAYS_LATE),
        moodle_row(2, "Student Again", "again@example.org"),
        moodle_row(3, "Élève Twin", "twin1@example.org"),
        moodle_row(4, "Élève Twin", "twin2@example.org"),
        moodle_row(5, "Student Corrupt", "corrupt@example.org"),
        moodle_row(6, "=1+1", "missing@example.org", "-"),
    ]
    for row, grade in zip(rows, grades, strict=False):
        row[4] = grade
    return [MOODLE_HEADER, *rows]


@pytest.fixture(scope="module")
def moodle_term(tmp_path_factory):
    root = small_course(tmp_path_factory.mktemp("moodle"), LATE_POLICY)
    sheet = write_csv(root / "sheet.csv", worksheet())
    early = [MOODLE_HEADER, moodle_row(2, "Student Again", "again@example.org", "2025-10-08 09:00")]
    first = write_zip(root / "first.zip", {moodle_file("Student Again", 2): FOUR})
    run(root, "collect", "hw1", first, "--roster", write_csv(root / "early.csv", early))
    files = {
        moodle_file("Student Late", 1): RIGHT,
        moodle_file("Student Again", 2): RIGHT,
        moodle_file("Élève Twin", 3): SIX,
        moodle_file("Élève Twin", 4): FOUR,
        moodle_file("Student Corrupt", 5): RIGHT[:200],
    }
    return root, three_commands(root, write_zip(root / "in.zip", files), sheet, "moodle")


@pytest.fixture
def course(moodle_term, tmp_path):
    return shutil.copytree(moodle_term[0], tmp_path / "course")


def table(root):
    status, text = run(root, "export", "hw1", "--output", "table.csv")
    assert status in (0, 1), text
    header, *rows = read_csv(root / "table.csv")
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def fill(root, rows, *options):
    sheet = write_csv(root / "sheet.csv", rows)
    _, text = run(root, "export", "hw1", "--sheet", sheet, "--output", "new.csv", *options)
    if not (root / "new.csv").exists():
        return None, text
    grades = {row[0]: row[4] for row in read_csv(root / "new.csv")}
    return [grades.get(row[0], "") for row in rows[1:]], text


def report(root, student):
    return (root / "feedback" / student / "hw1/hw1.html").read_text()


def test_moodle_in_three_commands(moodle_term):
    root, exported = moodle_term
    marked = worksheet("80.00", "100.00", "60.00", "40.00")[:5]
    assert read_csv(root / "out.csv") == [row[:-1] for row in marked]
    assert exported.returncode == 1
    assert "corrupt (Student Corrupt)" in exported.stdout
    assert "missing (=1+1)" in exported.stdout


def test_the_plain_table(course):
    columns = "status", "total", "late_days", "late_penalty", "ex01", "ex02"
    rows = table(course)
    assert {student: [row[c] for c in columns] for student, row in rows.items()} == {
        "late": ["graded", "8", "2", "2", "6", "4"],
        "again": ["graded", "10", "0", "0", "6", "4"],
        "twin1": ["graded", "6", "0", "0", "6", "0"],
        "twin2": ["graded", "4", "0", "0", "0", "4"],
        "corrupt": ["not graded", "", "0", "", "", ""],
        "missing": ["missing", "", "", "", "", ""],
    }
    assert rows["missing"]["name"] == "'=1+1"


def test_reports_are_packed_for_moodle(course):
    fill(course, worksheet(), "--reports", "reports.zip")
    with zipfile.ZipFile(course / "reports.zip") as archive:
        assert len(archive.namelist()) == 5
        packed = archive.read("Élève Twin_4_assignsubmission_file_/hw1.html")
    assert packed.decode() == report(course, "twin2")


def test_an_extension_reaches_the_report_the_export_and_nbgrader(course):
    before = report(course, "late")
    assert "2 days late" in before
    for days, total in [(1, 9), (2, 10), (0, 8)]:
        assert run(course, "extend", "hw1", "late@example.org", "--days", days)[0] == 0
        assert (report(course, "late") == before) == (days == 0)
        with nbgraders_gradebook(course) as gradebook:
            submission = gradebook.find_submission("hw1", "late")
            assert submission.duedate == datetime(2025, 10, 11, 6, 59) + timedelta(days)
            assert submission.score - submission.late_submission_penalty == total
        assert table(course)["late"]["total"] == str(total)


def test_extend_does_not_guess_between_namesakes(course):
    status, text = run(course, "extend", "hw1", "Eleve Twin", "--days", 1)
    assert status == 2
    assert "twin1 (Élève Twin) or twin2" in text


def test_what_is_changed_through_nbgrader_counts_or_is_reported(course):
    before = report(course, "late")
    with nbgraders_gradebook(course) as gradebook:
        gradebook.find_grade("ex01", "hw1", "hw1", "late").manual_score = 1
        gradebook.grant_extension("hw1", "late", days=1)
        gradebook.update_or_create_assignment("hw1", duedate="2025-12-01 00:00:00 UTC")
    grades, text = fill(course, worksheet())
    assert grades[0] == "45.00"
    assert "Formgrader's due date was 2025-12-01" in text
    assert report(course, "late") != before


def test_nbgraders_zero_penalty_goes_by_the_gradebooks_due_date(course):
    (course / "nbgrader_config.py").write_text(
        'c = get_config()\nc.LateSubmissionPlugin.penalty_method = "zero"'
    )
    assert table(course)["late"]["total"] == "0"
    with nbgraders_gradebook(course) as gradebook:
        gradebook.update_or_create_assignment("hw1", duedate="2025-12-01 00:00:00 UTC")
    assert table(course)["late"]["total"] == "10"


def test_work_that_changed_since_grading_is_left_blank(course):
    submit(course, "again", "hw1", {"hw1.ipynb": SIX})
    rows = worksheet()
    rows[3][7] = "Saturday, 11 October 2025, 9:00 AM"
    grades, text = fill(course, rows)
    assert grades[:4] == ["80.00", "", "", "40.00"]
    assert "Run `heldout grade hw1`" in text
    assert "after what was collected" in text


def test_another_assignments_worksheet_is_refused(course):
    rows = [[row[0].replace("Participant ", "Participant 9"), *row[1:]] for row in worksheet()]
    grades, text = fill(course, rows)
    assert grades is None
    assert "Nobody who handed in hw1 is on" in text


def with_dates(due="-", status="Submitted for grading", language="en"):
    """The worksheet where an override exists, with those cells for the late student."""
    rows = [
        [*row[:4], "-", "Friday, 10 October 2025, 11:59 PM", "-", *row[4:]] for row in worksheet()
    ]
    rows[0][4:7] = "Allow submissions from", "Due date", "Cut-off date"
    rows[1][3], rows[1][5] = status, due
    if language == "de":
        rows[0] = [
            *GERMAN_HEADER[:4],
            "Abgabebeginn",
            "Fällig",
            "Letzte Abgabe",
            *GERMAN_HEADER[4:],
        ]
    return rows


def with_status(status, header=MOODLE_HEADER):
    _, late, *rows = worksheet()
    return [header, [*late[:3], status, *late[4:]], *rows]


def use(root, command, rows):
    sheet = write_csv(root / "sheet.csv", rows)
    if command == "collect":
        return run(root, "collect", "hw1", root / "in.zip", "--roster", sheet)
    return run(root, "export", "hw1", "--sheet", sheet, "--output", "new.csv")


SUNDAY = "Sunday, 12 October 2025, 11:59 PM"
# Nothing in this header says which column is the status.
UNKNOWN_HEADER = [title.replace("Status", "Durum") for title in GERMAN_HEADER]


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("collect", with_dates(SUNDAY)),
        ("export", with_dates(SUNDAY)),
        ("export", with_dates("Sonntag, 12. Oktober 2025, 23:59", language="de")),
        ("collect", with_status(f"Submitted for grading - Extension granted until: {SUNDAY}")),
        (
            "export",
            with_status("Abgegeben - Möglich bis: Sonntag, 12. Oktober 2025, 23:59", GERMAN_HEADER),
        ),
        (
            "export",
            with_status("Gönderildi - 12 Ekim 2025, Pazar, 23:59 tarihine kadar", UNKNOWN_HEADER),
        ),
    ],
)
def test_moodles_own_date_for_a_student_is_honoured(course, command, rows):
    use(course, command, rows)
    assert "days late" not in report(course, "late")
    assert table(course)["late"]["total"] == "10"
    if command == "export":
        assert "100.00" in read_csv(course / "new.csv")[1][4:8:3]


def test_the_later_of_moodles_date_and_the_courses_counts(course):
    use(course, "export", with_dates("Saturday, 11 October 2025, 11:59 PM"))
    assert table(course)["late"]["total"] == "9"
    assert (
        "2025-10-11 23:59 PDT, as the LMS says"
        in run(course, "extend", "hw1", "late", "--days", 0.5)[1]
    )
    assert table(course)["late"]["total"] == "9"
    run(course, "extend", "hw1", "late", "--days", 2)
    assert table(course)["late"]["total"] == "10"
    run(course, "extend", "hw1", "late", "--days", 0)
    assert "late was due at 2025-10-12 06:59:00 UTC, but" in use(course, "export", worksheet())[1]
    assert table(course)["late"]["total"] == "8"


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("collect", with_dates("10/12/2025 23:59")),
        ("export", with_dates("12.10.25 23:59", language="de")),
        ("export", with_status("Submitted for grading - Extension granted until: Sunday")),
        ("export", with_status("Imewasilishwa - Hadi: 12 Mwezi 2025, 23:59", UNKNOWN_HEADER)),
    ],
)
def test_a_due_date_that_cannot_be_read_costs_no_silent_penalty(course, command, rows):
    status, text = use(course, command, rows)
    assert (status, (course / "new.csv").exists()) == (1, False)
    assert "sheet.csv, row 2: " in text
    assert "or write the time as 2027-03-05 23:59" in text


@pytest.mark.parametrize(
    ("header", "draft", "no"),
    [
        (MOODLE_HEADER, "Draft (not submitted)", "No"),
        (GERMAN_HEADER, "Entwurf (nicht abgegeben)", "Nein"),
    ],
)
def test_drafts_and_locked_rows(course, header, draft, no):
    rows = with_status(draft, header)
    rows[2][6], rows[3][9] = no, "An old comment."
    assert f'late as "{draft}"' in use(course, "collect", rows)[1]
    grades, text = fill(course, rows)
    assert grades[:4] == ["80.00", "", "60.00", "40.00"]
    assert "new.csv: 3 marks" in text
    assert "locked in Moodle. Unlock it there (1):\n  again" in text
    assert f'late as "{draft}"' in text
    assert "comments are left out" in text
    assert read_csv(course / "new.csv")[0] == header[:-1]


def test_the_output_may_be_the_sheet(course):
    sheet = write_csv(course / "sheet.csv", worksheet())
    whole = sheet.read_bytes()
    for _ in range(2):
        text = run(course, "export", "hw1", "--sheet", "sheet.csv", "--output", sheet)[1]
        assert (course / "sheet-original-1.csv").read_bytes() == whole
    assert "kept as sheet-original-2.csv" in text
    assert read_csv(sheet)[1][4] == "80.00"


def test_a_workbook_as_the_sheet(course):
    rows = worksheet()
    rows[1][5], rows[1][7] = 100, datetime(2025, 10, 12, 9)
    book = write_xlsx(course / "sheet.xlsx", rows)
    assert "5 unchanged" in run(course, "collect", "hw1", "in.zip", "--roster", book)[1]
    run(course, "export", "hw1", "--sheet", book, "--output", "new.csv")
    assert [row[4] for row in read_csv(course / "new.csv")[1:3]] == ["80.00", "100.00"]
    status, text = run(course, "export", "hw1", "--sheet", book, "--output", book)
    assert (status, "sheet.csv" in text) == (2, True)


def test_exchange_times_advance_extensions_and_manual_marks(tmp_path):
    config = LATE_POLICY + '    c.Exchange.timezone = "America/New_York"\n'
    root = small_course(tmp_path, config, essay="The solution.")
    assert run(root, "extend", "hw1", "extended", "--days", 2)[0] == 0
    assert run(root, "extend", "hw1", "Student Named", "--days", 1)[0] == 0
    assert run(root, "extend", "hw1", "mistyped", "--days", 1)[0] == 0
    essay = work(essay="An answer.")
    times = {
        "eastern": "2025-10-11 03:05:00.000000 EDT",
        "offset": "2025-10-10 23:30:00 -0800",
        "extended": "2025-10-12 12:00:00.000000 UTC",
        "unclear": "2025-11-02 01:30:00",
        "waiting": "",
    }
    for student, time in times.items():
        submit(root, student, "hw1", {"hw1.ipynb": essay, "timestamp.txt": time})
    files = {moodle_file("Student Named", 7): essay, moodle_file("Student Untimed", 8): essay}
    run(root, "collect", "hw1", write_zip(root / "in.zip", files))
    (root / "submitted/7/hw1/timestamp.txt").write_text("2025-10-12 09:00")
    heldout(root, "grade", "hw1")
    with nbgraders_gradebook(root) as gradebook:
        for student in {*times, "7", "8"} - {"waiting"}:
            gradebook.find_grade("ex03", "hw1", "hw1", student).manual_score = 10
        gradebook.db.commit()
    assert {student: (row["status"], row["total"]) for student, row in table(root).items()} == {
        "eastern": ("graded", "20"),
        "offset": ("graded", "18"),
        "extended": ("graded", "20"),
        "unclear": ("time unclear", ""),
        "waiting": ("not fully marked", ""),
        "7": ("graded", "18"),
        "8": ("graded", "20"),
    }
    rows = [MOODLE_HEADER, moodle_row(8, "Student Untimed", "u@example.org", TWO_DAYS_LATE)]
    grades, text = fill(root, rows)
    assert grades == [""]
    assert "which is late. Collect with it as --roster" in text
    assert "The extension for 'mistyped' belongs to no one student" in text
