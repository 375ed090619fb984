"""Each kind of download, through the command."""

import stat
import zipfile

import pytest
from support.lms import (
    LATE_POLICY,
    MOODLE_HEADER,
    moodle_file,
    moodle_row,
    run,
    small_course,
    snapshot,
    submitted,
    write_csv,
    write_zip,
)

from heldout.lms import archive, downloads


@pytest.fixture
def course(tmp_path):
    return small_course(tmp_path / "course", LATE_POLICY)


def collect(course, files, *options):
    return run(course, "collect", "hw1", write_zip(course.parent / "in.zip", files), *options)


def earlier(course, student):
    kept = (course / ".heldout/attempts/hw1" / student).rglob("*.ipynb")
    return sorted(path.read_bytes() for path in kept)


def test_canvas(course):
    status, text = collect(
        course,
        {
            "onestudent_101_9001_hw1.ipynb": b"first",
            "onestudent_101_10002_hw1-1.ipynb": b"second",
            "onestudent_101_9002_part-1.csv": b"data",
            "twostudent_LATE_102_9003_hw1-0b5e3c1a-1111-2222-3333-0123456789ab.ipynb": b"late",
            "threestudent_103_text.html": b"text",
            "fourstudent_104_9004_my_12_34_hw.ipynb": b"odd name",
            "LATE_anon_aB3x9_9005_hw1.ipynb": b"anonymous",
        },
    )
    assert submitted(course) == {
        "101": {"hw1.ipynb": b"second", "part-1.csv": b"data"},
        "102": {"hw1.ipynb": b"late"},
        "103": {"text.html": b"text"},
        "104": {"my_12_34_hw.ipynb": b"odd name"},
        "aB3x9": {"hw1.ipynb": b"anonymous"},
    }
    assert earlier(course, "101") == [b"first"]
    assert status == 0
    assert "102 (twostudent) is late by the LMS, which gives no time" in text


@pytest.mark.parametrize("joint", ["/", "_/", "_"])
def test_moodle_layouts(course, joint):
    collect(course, {f"wrapper/Élève Un_501_assignsubmission_file{joint}hw1.ipynb": b"work"})
    assert submitted(course) == {"501": {"hw1.ipynb": b"work"}}


def test_blackboard(course):
    def attempt(user, time, data):
        stem = f"Home_work 1_{user}_attempt_2025-10-{time}"
        receipt = f"Name: Student {user[-2:]} ({user})\r\nAssignment: Home_work 1\r\n"
        return {f"{stem}.txt": receipt, f"{stem}_hw1.ipynb": data}

    status, text = collect(
        course,
        attempt("student_01", "09-08-00-00", b"first")
        | attempt("student_01", "10-21-30-05", b"second")
        | attempt("student_02", "12-00-09-01", b"late"),
    )
    assert submitted(course) == {
        "student_01": {
            "hw1.ipynb": b"second",
            "timestamp.txt": b"2025-10-10 21:30:05 America/Los_Angeles",
        },
        "student_02": {
            "hw1.ipynb": b"late",
            "timestamp.txt": b"2025-10-12 00:09:01 America/Los_Angeles",
        },
    }
    assert earlier(course, "student_01") == [b"first"]
    assert status == 0
    assert "student_02 (Student 02): 2 days" in text


def test_brightspace(course):
    status, _ = collect(
        course,
        {
            "index.html": b"",
            "701-55 - Student One - Oct 10, 2025 120 AM/hw1.ipynb": b"second",
            "701-55 - Student One - Oct 10, 2025 1220 AM/hw1.ipynb": b"first",
            "702-55 - Student Two-Part - Oct 9, 2025 1205 PM - hw1 - final.ipynb": b"flat",
        },
    )
    assert submitted(course) == {
        "701": {
            "hw1.ipynb": b"second",
            "timestamp.txt": b"2025-10-10 01:20:00 America/Los_Angeles",
        },
        "702": {
            "hw1 - final.ipynb": b"flat",
            "timestamp.txt": b"2025-10-09 12:05:00 America/Los_Angeles",
        },
    }
    assert earlier(course, "701") == [b"first"]
    assert status == 0


@pytest.mark.parametrize("joint", [" ", " - "])
def test_brightspace_usernames_tell_namesakes_apart(course, joint):
    rows = [["Username", "Last Name", "First Name"], ["#s1", "Twin", "A"], ["#s2", "Twin", "A"]]
    collect(
        course,
        {
            f"70{n}-55 - s{3 - n}{joint}A Twin - Oct 10, 2025 120 AM/hw1.ipynb": b"%d" % n
            for n in (1, 2)
        },
        "--roster",
        write_csv(course / "grades.csv", rows),
    )
    assert {s: files["hw1.ipynb"] for s, files in submitted(course).items()} == {
        "s2": b"1",
        "s1": b"2",
    }


def test_plain_folder(course, tmp_path):
    names = ["s1.ipynb", "s2_hw1.ipynb", "HW1-s3 (1).ipynb", "s4/hw1.ipynb", "s4/data/x.csv"]
    litter = ["s4/.ipynb_checkpoints/hw1-checkpoint.ipynb", "__MACOSX/._s1.ipynb", ".DS_Store"]
    for name in [*names, *litter, "hw1.ipynb", "notes.txt"]:
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(name)
    (tmp_path / "in/s5.ipynb").symlink_to(course / "source/hw1/hw1.ipynb")
    status, text = run(course, "collect", "hw1", tmp_path / "in")
    assert {student: sorted(files) for student, files in submitted(course).items()} == {
        "s1": ["s1.ipynb"],
        "s2": ["s2_hw1.ipynb"],
        "s3": ["HW1-s3 (1).ipynb"],
        "s4": ["data/x.csv", "hw1.ipynb"],
    }
    assert status == 1
    assert "Not placed (3)" in text
    assert "s5.ipynb: it is a link" in text


@pytest.mark.parametrize(
    "names", [["s1/hw1 final.ipynb"], ["all/s1/hw1/hw1.ipynb"], ["all/s1.ipynb", "all/s2.ipynb"]]
)
def test_a_folder_around_the_class_is_not_a_student(course, names):
    collect(course, dict.fromkeys(names, b""))
    assert sorted(submitted(course)) == ["s1", "s2"][: len(names)]


def test_a_notebook_inside_a_students_zip_is_unpacked(course, tmp_path):
    inner = write_zip(tmp_path / "inner.zip", {"hw1/hw1.ipynb": b"work", "../up": b"no"})
    collect(course, {"a_1_11_hw1.zip": inner.read_bytes(), "b_2_12_hw1.zip": b"broken"})
    assert submitted(course) == {"1": {"hw1/hw1.ipynb": b"work"}, "2": {"hw1.zip": b"broken"}}


def test_collecting_twice_changes_nothing(course):
    files = {moodle_file("A Twin", 1): b"one", moodle_file("A Twin", 2): b"two"}
    rows = [MOODLE_HEADER, *(moodle_row(n, "A Twin", f"s{n}@example.org") for n in (1, 2, 3))]
    options = "--roster", write_csv(course.parent / "sheet.csv", rows)
    collect(course, files, *options)
    (course / "submitted/s1/hw1/hw1.ipynb").write_text("mended by staff")
    before = snapshot(course)
    for again in (options, ()):
        status, text = collect(course, files, *again)
        assert (status, snapshot(course)) == (0, before)
        assert "2 unchanged" in text


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("a_1_900_hw1.ipynb", "a_1_1000_hw1-1.ipynb"),
        (moodle_file("A", 1), moodle_file("A", 1)),
        ("1-5 - A - Sep 30, 2025 900 PM/hw1.ipynb", "1-5 - A - Oct 1, 2025 100 AM/hw1.ipynb"),
    ],
)
def test_an_older_download_does_not_undo_a_newer_one(course, first, second):
    collect(course, {first: b"first"})
    assert "1 handed in again" in collect(course, {second: b"second"})[1]
    status, text = collect(course, {first: b"first"})
    assert (status, submitted(course)["1"]["hw1.ipynb"]) == (1, b"second")
    assert "a later attempt is there" in text
    assert earlier(course, "1") == [b"first"]
    assert (course / ".heldout/.gitignore").read_text() == "*\n"


def test_a_student_cannot_bring_their_own_timestamp(course):
    collect(course, {"a_LATE_1_9_hw1.ipynb": b"", "a_LATE_1_10_timestamp.txt": b"2020-01-01 00:00"})
    assert sorted(submitted(course)["1"]) == ["handed-in-timestamp.txt", "hw1.ipynb"]


def test_unsafe_entries_are_refused_and_the_rest_is_collected(course, tmp_path):
    link = zipfile.ZipInfo(moodle_file("B", 2))
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    status, text = collect(
        course,
        {
            moodle_file("A", 1): b"work",
            moodle_file("A", 1, "../../../out.ipynb"): b"",
            moodle_file("A", 1, "..\\..\\out.txt"): b"",
            "C_3_assignsubmission_file_..": b"",
            f"{tmp_path}/out.txt": b"",
            link: "../../../source/hw1/hw1.ipynb",
        },
    )
    assert submitted(course) == {"1": {"hw1.ipynb": b"work"}}
    assert not list(tmp_path.rglob("out.*"))
    assert status == 1
    assert "Not placed (5)" in text


def test_oversized_downloads_are_refused(course, monkeypatch):
    files = {"a_1_9_hw1.ipynb": bytes(200_000), "b_2_10_hw1.ipynb": b"work"}
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 100_000)
    status, text = collect(course, files)
    assert (status, submitted(course)) == (1, {})
    assert "would unpack to over" in text
    monkeypatch.undo()
    monkeypatch.setattr(downloads, "MAX_ATTEMPT_BYTES", 100_000)
    status, text = collect(course, files)
    assert (status, list(submitted(course))) == (1, ["2"])
    assert "a (1): the files are over" in text


def test_a_damaged_entry_costs_one_student(course, tmp_path):
    path = tmp_path / "in.zip"
    with zipfile.ZipFile(path, "w") as packed:
        packed.writestr("a_1_9_hw1.ipynb", b"DAMAGE")
        packed.writestr("b_2_10_hw1.ipynb", b"work")
    path.write_bytes(path.read_bytes().replace(b"DAMAGE", b"damage"))
    status, text = run(course, "collect", "hw1", path)
    assert (status, list(submitted(course))) == (1, ["2"])
    assert "a_1_9_hw1.ipynb is damaged" in text
    path.write_bytes(path.read_bytes()[:50])
    assert "is not a zip, or is cut short" in run(course, "collect", "hw1", path)[1]


def test_another_assignments_download_is_refused(course):
    status, text = collect(course, {f"s_{n}_9_hw2.ipynb": b"" for n in (1, 2)})
    assert (status, submitted(course)) == (1, {})
    assert "named as in hw2, not hw1" in text


def test_an_ambiguous_date_on_the_worksheet_is_refused(course):
    rows = [MOODLE_HEADER, moodle_row(1, "A", "a@example.org", "10/11/2025 10:22")]
    sheet = write_csv(course / "sheet.csv", rows)
    status, text = collect(course, {moodle_file("A", 1): b""}, "--roster", sheet)
    assert (status, submitted(course)) == (1, {})
    assert "row 2: the day and month of '10/11/2025 10:22' are not certain" in text


def test_no_time_is_kept_beside_an_extension_that_cannot_be_read(tmp_path):
    course = small_course(tmp_path / "without-due-dates")
    rows = [MOODLE_HEADER, *(moodle_row(n, "A", f"s{n}@example.org") for n in (1, 2))]
    rows[1][3] += " - Extension granted until: 10/11/2025 10:22"
    files = {moodle_file("A", n): b"" for n in (1, 2)}
    collect(course, files, "--roster", write_csv(course / "sheet.csv", rows))
    assert [s for s, own in submitted(course).items() if "timestamp.txt" in own] == ["s2"]


def test_an_offset_in_the_due_date_is_not_taken_for_the_zone_of_the_lms(tmp_path):
    course = small_course(tmp_path / "c", 'c.Heldout.due_dates = {"hw1": "2025-10-10 23:59 -0800"}')
    status, text = collect(course, {"1-5 - A - Oct 1, 2025 100 AM/hw1.ipynb": b""})
    assert (status, submitted(course)) == (1, {})
    assert "Set c.Heldout.timezone" in text
