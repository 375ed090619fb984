"""300 students from Canvas and back, by the real commands, through every fault and two kills."""

import os
import subprocess
import sys
import threading
from decimal import Decimal
from random import Random

import pytest
from support.canvas import FAULTS, TOKEN, Canvas
from support.lms import LATE_POLICY, read_csv, small_course, snapshot, work

pytestmark = pytest.mark.system

# What each kind of work earns, out of 10.
ANSWERS = [({}, 10), ({"square": "0"}, 6), ({"double": "0"}, 4)]
TIMES = {0: "2025-10-10T17:00:00Z", 1: "2025-10-11T17:00:00Z", 3: "2025-10-13T17:00:00Z"}


def make_class(canvas, random):
    """Gives the score that Canvas must end up with for each student who gets one."""
    for user in range(1, 301):
        canvas.enrol(user, "2025-10-12T06:59:59Z" if user % 23 == 0 else None)
    units = [[user] for user in range(1, 121)] + [[n, n + 1, n + 2] for n in range(121, 301, 3)]
    expected = {}
    for members in units:
        if members[1:]:
            canvas.group(f"Team_{members[0]}", *members)
        if random.random() < 0.05:
            continue
        (answers, earned), days = random.choice(ANSWERS), random.choice([0, 0, 0, 0, 1, 3])
        if random.random() < 0.2:
            canvas.hand_in(members[0], {"hw1.ipynb": work(double="1")}, "2025-10-09T17:00:00Z")
        canvas.hand_in(random.choice(members), {"hw1-1.ipynb": work(**answers)}, TIMES[days])
        for user in members:
            expected[user] = float(Decimal(earned) * (10 - max(0, days - (user % 23 == 0))))
            if user % 41 == 0:
                canvas.excuse(user)
                del expected[user]
    return expected


def test_three_hundred_students_there_and_back(tmp_path):
    with Canvas(page_size=50, grade_group_students_individually=True) as canvas:
        root = small_course(
            tmp_path, f"{LATE_POLICY}    c.Heldout.canvas_course = {canvas.address!r}"
        )
        expected, canvas.late_percent = make_class(canvas, Random(1)), 25
        canvas.misbehave(seed=1, share=0.02)
        flaky, printed = canvas.fault, []

        def heldout(*args, kill_at=None):
            """`kill_at` is a method and a server, and how many such requests it gets to make."""
            command = [sys.executable, "-m", "heldout", *args]
            env = os.environ | {"CANVAS_API_TOKEN": TOKEN, "NO_PROXY": "127.0.0.1"}
            pipes = {
                "stdin": subprocess.PIPE,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.STDOUT,
            }
            killed = threading.Event()

            def fault(*request):
                if kill_at and not killed.is_set() and canvas.count(*kill_at[:2]) == kill_at[2]:
                    killed.set()
                    process.kill()
                    return "drop after"
                return flaky(*request)

            canvas.fault, canvas.log = fault, []
            with subprocess.Popen(command, cwd=root, env=env, text=True, **pipes) as process:
                printed.append(process.communicate("y\n")[0])
            assert killed.is_set() if kill_at else process.returncode == 0, printed[-1]
            assert not any(token for server, *_, token in canvas.log if server == "store")
            return printed[-1]

        files = len(canvas.files)
        heldout("pull", "hw1", kill_at=("GET", "store", 100))
        assert "Downloading: " in heldout("pull", "hw1")
        assert canvas.count("GET", "store") < files - 80
        works = len(list(root.glob("submitted/*/hw1")))
        assert f"ran {works} submissions" in heldout("grade", "hw1") and works < 180

        heldout("push", "hw1", kill_at=("PUT", "site", 150))
        assert 140 < len(canvas.scores()) <= 150
        assert "Posting: " in heldout("push", "hw1")
        assert canvas.scores() == expected and len(expected) > 270
        for user in canvas.users:
            report = root / f"feedback/s{user}/hw1/hw1.html"
            assert canvas.reports(user) == ([report.read_bytes()] if user in expected else [])
            assert bool(canvas.submissions[user]["excused"]) <= (user not in expected)

        before = snapshot(root)
        assert f"{works} unchanged" in heldout("pull", "hw1")
        assert canvas.count("GET", "store") == 0
        assert "nothing to post" in heldout("push", "hw1")
        assert (canvas.count("PUT"), canvas.count("POST"), snapshot(root)) == (0, 0, before)

        # A regrade that changes nothing a student sees sends them nothing.
        (root / "source/hw1/notes.txt").write_text("Unused.")
        assert f"ran {works} submissions" in heldout("grade", "hw1")
        assert "nothing to post" in heldout("push", "hw1")

        heldout("export", "--all", "--output", "term.csv")
        rows = read_csv(root / "term.csv")[1:]
        assert len(rows) == 300
        assert {int(row[0][1:]): round(10 * float(row[3])) for row in rows if row[3]} == expected
        assert canvas.faults_met.keys() >= set(FAULTS) and TOKEN not in "".join(printed)
        print(f"{len(expected)} marks for {works} pieces of work;", dict(canvas.faults_met))
