"""Downloads and sheets as each LMS writes them, and a course to collect them into."""

import contextlib
import csv
import io
import json
import zipfile

from openpyxl import Workbook
from support.building import answer, make_course, notebook, test_cell, written

from heldout.cli import main

CANVAS_HEADER = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
MOODLE_HEADER = [
    "Identifier",
    "Full name",
    "Email address",
    "Status",
    "Grade",
    "Maximum Grade",
    "Grade can be changed",
    "Last modified (submission)",
    "Last modified (grade)",
    "Feedback comments",
]
GERMAN_HEADER = [
    "ID",
    "Vollständiger Name",
    "E-Mail-Adresse",
    "Status",
    "Bewertung",
    "Bestwertung",
    "Bewertung kann geändert werden",
    "Zuletzt geändert (Abgabe)",
    "Zuletzt geändert (Bewertung)",
    "Feedback als Kommentar",
]
LATE_POLICY = """
    c.Heldout.timezone = "America/Los_Angeles"
    c.Heldout.due_dates = {"hw1": "2025-10-10 23:59"}
    c.Heldout.grace_minutes = 10
    c.Heldout.late_percent_per_day = 10
"""
ON_TIME = "Friday, 10 October 2025, 10:22 AM"


def homework(double="2 * x", square="x * x", essay=None):
    """Six points for `double`, four for `square`, and ten for the essay if there is one."""
    return notebook(
        answer("double", f"def double(x):\n    return {double}"),
        test_cell("ex01", "assert double(3) == 6", 6),
        answer("square", f"def square(x):\n    return {square}"),
        test_cell("ex02", "assert square(3) == 9", 4),
        *([written("ex03", essay, 10)] if essay else []),
    )


def work(**answers):
    return json.dumps(homework(**answers)).encode()


def small_course(root, config="", essay=None):
    solution = "### BEGIN SOLUTION\n    return {}\n    ### END SOLUTION"
    source = homework(essay=essay)
    for cell in source["cells"][0:3:2]:
        head, body = cell["source"].split("return ")
        cell["source"] = head + solution.format(body)
    for name in ("hw1", "hw2"):
        make_course(root, name, {name: source}, config=config)
    return root


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def write_csv(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def write_xlsx(path, rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def read_csv(path, delimiter=",", encoding="utf-8-sig"):
    with path.open(newline="", encoding=encoding) as file:
        return list(csv.reader(file, delimiter=delimiter))


def moodle_file(name, participant, file="hw1.ipynb"):
    return f"{name}_{participant}_assignsubmission_file/{file}"


def moodle_row(participant, name, email, time=ON_TIME, maximum="100.00"):
    status = "No submission" if time == "-" else "Submitted for grading"
    return [f"Participant {participant}", name, email, status, "", maximum, "Yes", time, "-", ""]


def run(root, *args):
    """The exit code and all the text of a command that starts no workers, run in this process."""
    with (
        contextlib.chdir(root),
        contextlib.redirect_stdout(text := io.StringIO()),
        contextlib.redirect_stderr(text),
    ):
        return main(list(map(str, args))), text.getvalue()


def submitted(root, name="hw1"):
    """The files of each student's submission."""
    return {
        folder.parent.name: {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in folder.rglob("*")
            if path.is_file()
        }
        for folder in root.glob(f"submitted/*/{name}")
    }


def snapshot(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
