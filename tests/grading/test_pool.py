"""Grading in parallel, on this machine and on a real Dask cluster on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client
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
        self.start(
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


def test_a_killed_grading_process_does_not_stop_the_class(tmp_path):
    fatal = "import os\ndef test_it(student):\n    if student.double(1) == 9: os._exit(1)"
    assignment = one_exercise(tmp_path, SOLUTION, {"test_a.py": fatal})
    files = [{"hw.ipynb": json.dumps(answered(f"double = lambda x: {n}")).encode()} for n in (9, 2)]
    submissions = [Submission(f"student-{n}", files[min(n, 1)]) for n in range(6)]
    with Pool(jobs=1) as pool:
        results = {r.student: r.notebooks[0] for r in pool.grade(assignment, submissions)}
    assert len(results) == 6
    assert "was killed" in results["student-0"].not_graded
    assert results["student-5"].exercises[0].score == 6
