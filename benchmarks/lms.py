"""`collect` and `export` through the real command, for a small class and a large one."""

import csv
import json
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path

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
}


def run(workdir: Path) -> None:
    times = [_measure(workdir / f"lms-{size}", size) for size in SIZES]
    print("A Moodle class, ten exercises, 100 kB notebooks. Seconds (of which CPU):")
    print(f"{'':18}" + "".join(f"{size:>7} students" for size in SIZES) + "  CPU ms a student more")
    for label in COMMANDS:
        if label != "grade":
            cells = "".join(f"{own[label][0]:9.1f} ({own[label][1]:4.1f})" for own in times)
            each = 1000 * (times[-1][label][1] - times[0][label][1]) / (SIZES[-1] - SIZES[0])
            print(f"{label:18}{cells}{each:23.1f}")


def _measure(root: Path, size: int) -> dict[str, tuple[float, float]]:
    _make_class(root, size)
    times = {}
    for label, arguments in COMMANDS.items():
        start, cpu = time.perf_counter(), _cpu_seconds()
        command = [sys.executable, "-m", "heldout", *arguments.split()]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(f"heldout {arguments} failed:\n{done.stdout}{done.stderr}")
        times[label] = time.perf_counter() - start, _cpu_seconds() - cpu
    with (root / "filled.csv").open(newline="") as file:
        marks = [row["Grade"] for row in csv.DictReader(file)]
    if marks != ["80.00" if _is_late(number) else "100.00" for number in range(size)]:
        raise RuntimeError(f"{root / 'filled.csv'} holds wrong marks.")
    return times


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _is_late(number: int) -> bool:
    return number % 10 == 0


def _make_class(root: Path, size: int) -> None:
    (root / "source/hw").mkdir(parents=True)
    (root / "nbgrader_config.py").write_text(CONFIG)
    (root / "source/hw/hw.ipynb").write_text(_notebook("### BEGIN SOLUTION\n{}\n### END SOLUTION"))
    rows = [HEADER]
    with zipfile.ZipFile(root / "download.zip", "w", zipfile.ZIP_DEFLATED) as download:
        for number in range(size):
            name, participant = f"Student {number:04}", 5000 + number
            output = "".join(f"{number * line % 9973:9}\n" for line in range(900))
            path = f"{name}_{participant}_assignsubmission_file/hw.ipynb"
            download.writestr(path, _notebook(f"{{}}  # {name}", output))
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
