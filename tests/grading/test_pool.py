"""Grading in parallel, on this machine and on a real Dask cluster on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import dask
import pytest
from distributed import Client, LocalCluster
from msgspec.structs import replace
from nbgrader.api import Gradebook
from support.building import heldout, submit
from support.engine import answered, one_exercise

from heldout.grading.pool import Pool
from heldout.model.assignment import Submission

SOLUTION = "def double(x):\n    ### BEGIN SOLUTION\n    return 2 * x\n    ### END SOLUTION"
GRADERS = {
    "test_a.py": """
        @pytest.mark.parametrize("x", [2, 0, 5])
        def test_it(compare, x):
            compare("double", x)
    """
}
ANSWERS = ["2 * x", "x * x", "4", "open({key!r}) and 2 * x"]


def make_class(root, size):
    assignment = one_exercise(root, SOLUTION, GRADERS)
    for n in range(size):
        body = ANSWERS[n % 4].format(key=str(root / "source/hw/hw.ipynb"))
        code = f"import time; time.sleep(0.2)\ndef double(x): return {body}"
        submit(root, f"student-{n:02}", "hw", {"hw.ipynb": answered(code)})
    return assignment


def scores(root):
    with Gradebook(f"sqlite:///{root}/gradebook.db") as gradebook:
        return {s.student_id: s.score for s in gradebook.assignment_submissions("hw")}


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        file = folder / "scheduler.json"
        self.scheduler = self.start(
            "scheduler", "--port=0", "--dashboard-address=127.0.0.1:0", "--scheduler-file", file
        )
        self.client = stack.enter_context(Client(scheduler_file=str(file), timeout=60))
        self.address = self.client.scheduler.address

    def start(self, *args, env=None):
        command = [sys.executable, "-m", "dask", *args, "--host=127.0.0.1", "--no-dashboard"]
        process = subprocess.Popen(command, cwd=self.folder, env=env, stderr=subprocess.DEVNULL)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def worker(self, env=None):
        options = ["--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0"]
        return self.start("worker", self.address, *options, env=env)


@pytest.fixture
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.mark.system
def test_a_cluster_that_loses_a_worker_gives_the_local_gradebook(cluster, tmp_path):
    doomed, _ = cluster.worker(), cluster.worker()
    make_class(local := tmp_path / "local", 16)
    shutil.copytree(local, remote := tmp_path / "remote")
    assert heldout(local, "grade", "hw").returncode == 0
    cluster.client.wait_for_workers(2, timeout=60)
    command = [sys.executable, "-m", "heldout", "grade", "hw", "--scheduler", cluster.address]
    with subprocess.Popen(command, cwd=remote, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None and len(list(remote.glob("feedback/*"))) < 3:
            time.sleep(0.02)
        assert sum(map(bool, cluster.client.processing().values())) == 2
        doomed.kill()
    assert run.returncode == 0
    assert scores(remote) == scores(local)
    assert [score for _, score in sorted(scores(local).items())] == [6, 4, 2, 0] * 4


def test_a_worker_with_other_versions_is_refused(cluster, tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "seaborn-0.1.dist-info").mkdir(parents=True)
    cluster.worker(env=os.environ | {"PYTHONPATH": str(packages)})
    make_class(root := tmp_path / "course", 1)
    done = heldout(root, "grade", "hw", "--scheduler", cluster.address)
    assert done.returncode == 1
    assert "is refused" in done.stderr
    assert "seaborn 0.1, not" in done.stderr
    assert not list(root.glob("feedback/*"))


def grade_with_a_fatal_submission(pool, root, size):
    """The first one ends the process that grades it."""
    fatal = "import os\ndef test_it(student):\n    if student.double(1) == 9: os._exit(1)"
    assignment = one_exercise(root, SOLUTION, {"test_a.py": fatal})
    files = [{"hw.ipynb": json.dumps(answered(f"double = lambda x: {n}")).encode()} for n in (9, 2)]
    submissions = [Submission(f"student-{n}", files[min(n, 1)]) for n in range(size)]
    results = sorted(pool.grade(assignment, submissions), key=lambda result: result.student)
    lost, *bystanders = (result.notebooks[0] for result in results)
    assert [notebook.not_graded for notebook in bystanders] == [None] * (size - 1)
    assert [notebook.exercises[0].score for notebook in bystanders] == [6] * (size - 1)
    assert lost.can_retry
    return lost.not_graded


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_killed_grading_process_costs_only_the_submission_that_it_held(tmp_path, jobs):
    with Pool(jobs) as pool:
        for size in (5, 3):
            assert "was killed" in grade_with_a_fatal_submission(pool, tmp_path, size)


def test_a_killed_cluster_worker_costs_only_the_submission_that_it_held(tmp_path):
    # With a nanny, as `dask worker` has by default, each dead worker is started again.
    settings = {"distributed.scheduler.allowed-failures": 0}
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        dask.config.set(settings),
        LocalCluster(n_workers=1, **options) as cluster,
        Pool(scheduler=cluster.scheduler_address) as pool,
    ):
        assert "was lost" in grade_with_a_fatal_submission(pool, tmp_path, 3)


def test_a_lost_scheduler_is_explained_and_what_was_graded_is_kept(cluster, tmp_path):
    cluster.worker()
    make_class(tmp_path, 12)
    cluster.client.close()
    command = [sys.executable, "-m", "heldout", "grade", "hw", "--scheduler", cluster.address]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        while run.poll() is None and not list(tmp_path.glob("feedback/*")):
            time.sleep(0.02)
        cluster.scheduler.kill()
        errors = run.stderr.read()
    assert run.returncode == 1
    assert f"The scheduler at {cluster.address} was lost" in errors
    assert "Traceback" not in errors
    assert 6 in scores(tmp_path).values()


def test_graders_that_a_result_keeps_busy_are_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("heldout.grading.pool._LEAST_GRADING_SECONDS", 0)
    # One call of a C function, which nothing in Python can interrupt.
    stalling = "def test_it(student):\n    sum(range(student.double(1)))"
    assignment = one_exercise(tmp_path, SOLUTION, {"test_a.py": stalling})
    assignment = replace(assignment, limits=replace(assignment.limits, submission_seconds=2))
    codes = {"stalls": "double = lambda x: 10**15", "next": "double = lambda x: 2"}
    files = {who: {"hw.ipynb": json.dumps(answered(code)).encode()} for who, code in codes.items()}
    with Pool(1) as pool:
        stalled, after = pool.grade(assignment, map(Submission, files, files.values()))
    assert "was killed" in stalled.notebooks[0].not_graded
    assert after.notebooks[0].exercises[0].score == 6
