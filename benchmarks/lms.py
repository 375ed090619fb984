"""The LMS commands as they are typed, for a small class and a large one.

Canvas is the tests' stand-in on loopback, so `pull` and `push` show no network's delay.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path

from tests.support.canvas import TOKEN, Canvas

SIZES = (100, 1000)
CONFIG = """\
c = get_config()
c.Heldout.timezone = "America/Los_Angeles"
c.Heldout.due_dates = {"hw": "2025-10-10 23:59"}
c.Heldout.late_percent_per_day = 10
"""
HEADER = [
    "Identifier",
    "Full name",
    "Email address",
    "Status",
    "Grade",
    "Maximum Grade",
    "Grade can be changed",
    "Last modified (submission)",
    "Last modified (grade)",
]
COMMANDS = {
    "collect": "collect hw download.zip --roster sheet.csv",
    "collect again": "collect hw download.zip --roster sheet.csv",
    "grade": "grade hw",
    "export": "export hw --output marks.csv",
    "export --sheet": "export hw --to moodle --sheet sheet.csv --output filled.csv",
    "export --reports": "export hw --sheet sheet.csv --output filled.csv --reports reports.zip",
    "export --all": "export --all --output term.csv",
    "pull": "pull hw",
    "pull again": "pull hw",
    "push": "push hw --yes",
    "push again": "push hw --yes",
}


def run(workdir: Path) -> None:
    times = [_measure(workdir / f"lms-{size}", size) for size in SIZES]
    print(
        "A class in Moodle and in Canvas, ten exercises, 100 kB notebooks. Seconds (of which CPU):"
    )
    print(f"{'':18}" + "".join(f"{size:>7} students" for size in SIZES) + "  CPU ms a student more")
    for label in COMMANDS:
        if label != "grade":
            cells = "".join(f"{own[label][0]:9.1f} ({own[label][1]:4.1f})" for own in times)
            each = 1000 * (times[-1][label][1] - times[0][label][1]) / (SIZES[-1] - SIZES[0])
            print(f"{label:18}{cells}{each:23.1f}")


def _measure(root: Path, size: int) -> dict[str, tuple[float, float]]:
    with Canvas("hw", page_size=100) as canvas:
        _make_class(root, size, canvas)
        times = _run_commands(root)
    expected = [80 if _is_late(number) else 100 for number in range(size)]
    with (root / "filled.csv").open(newline="") as file:
        marks = [float(row["Grade"]) for row in csv.DictReader(file)]
    if marks != expected or list(canvas.scores().values()) != expected:
        raise RuntimeError(f"{root / 'filled.csv'} or Canvas holds wrong marks.")
    return times


def _run_commands(root: Path) -> dict[str, tuple[float, float]]:
    times, env = {}, os.environ | {"CANVAS_API_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}
    for label, arguments in COMMANDS.items():
        start, cpu = time.perf_counter(), _cpu_seconds()
        command = [sys.executable, "-m", "heldout", *arguments.split()]
        done = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"heldout {arguments} failed:\n{done.stdout}{done.stderr}")
        times[label] = time.perf_counter() - start, _cpu_seconds() - cpu
    return times


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _is_late(number: int) -> bool:
    return number % 10 == 0


def _make_class(root: Path, size: int, canvas: Canvas) -> None:
    (root / "source/hw").mkdir(parents=True)
    (root / "nbgrader_config.py").write_text(
        f"{CONFIG}c.Heldout.canvas_course = {canvas.address!r}"
    )
    (root / "source/hw/hw.ipynb").write_text(_notebook("### BEGIN SOLUTION\n{}\n### END SOLUTION"))
    rows = [HEADER]
    with zipfile.ZipFile(root / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for number in range(size):
            name, participant = f"Student {number:04}", 5000 + number
            output = "".join(f"{number * line % 9973:9}\n" for line in range(900))
            path = f"{name}_{participant}_assignsubmission_file/hw.ipynb"
            download.writestr(path, work := _notebook(f"{{}}  # {name}", output))
            # The same person and files, so that what was graded can be pushed.
            canvas.enrol(number)
            canvas.users[number] |= {"name": name, "email": f"student-{number:04}@example.org"}
            sent = f"2025-10-{12 if _is_late(number) else 10}T16:00:00Z"
            canvas.hand_in(number, {"hw.ipynb": work.encode()}, sent)
            day = "Sunday, 12" if _is_late(number) else "Friday, 10"
            person = [f"Participant {participant}", name, f"student-{number:04}@example.org"]
            when = f"{day} October 2025, 9:00 AM"
            rows.append([*person, "Submitted for grading", "", "100.00", "Yes", when, "-"])
    with (root / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _notebook(answer: str, output: str = "") -> str:
    def cell(grade_id: str, source: str, shown: str = "", **role: object) -> dict[str, object]:
        flags = {"grade": False, "solution": False, "locked": False, "task": False}
        return {
            "cell_type": "code",
            "id": grade_id,
            "source": source,
            "execution_count": None,
            "outputs": [{"output_type": "stream", "name": "stdout", "text": shown}]
            if shown
            else [],
            "metadata": {"nbgrader": {"schema_version": 3, "grade_id": grade_id} | flags | role},
        }

    cells = []
    for n in range(10):
        cells.append(cell(f"answer{n}", answer.format(f"x{n} = {n}"), output, solution=True))
        cells.append(cell(f"ex{n}", f"assert x{n} == {n}", grade=True, locked=True, points=2))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return json.dumps(
        {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    )
