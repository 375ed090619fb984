"""`python -m benchmarks [PART ...]` builds its own classes in a temporary folder."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import grading, lessons, lms, review, serving

PARTS = {
    "start": grading.start_up,
    "light": grading.light,
    "knn": grading.knn,
    "scale": grading.scale,
    "lesson": lessons.main_lesson,
    "lessons": lessons.other_lessons,
    "edits": lessons.edits,
    "lms": lms.run,
    "review": review.run,
    "serving": serving.run,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)"
)
parts = parser.parse_args().parts or PARTS
if unknown := set(parts) - set(PARTS):
    parser.error(f"there is no part {min(unknown)}")
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for part in parts:
    print(flush=True)
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        PARTS[part](Path(folder))
