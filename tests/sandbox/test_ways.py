"""Choosing a way to confine, refusing when none holds, and saying why a worker did not start."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import container
from support.engine import run

from heldout.model.assignment import Sandbox
from heldout.model.errors import HeldoutError
from heldout.sandbox import confine, landlock
from heldout.sandbox.confine import Way, confinement_problem, proven_way
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.readable import readable_paths

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")


@pytest.fixture
def sandbox(tmp_path):
    """One that no earlier proof was about."""
    return Sandbox(private=(str(tmp_path),))


@pytest.fixture
def not_root(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)


@pytest.mark.parametrize("fault", ["refuses", "ignores"])
def test_a_kernel_that_overstates_its_landlock_gets_an_older_one(sandbox, monkeypatch, fault):
    restrict = landlock.restrict

    def without_signals(abi, *paths):
        if abi == 6 and fault == "refuses":
            raise OSError("Invalid argument")
        restrict(min(abi, stated, 5), *paths)

    stated = landlock.stated_abi()
    monkeypatch.setattr(landlock, "stated_abi", lambda: 6)
    monkeypatch.setattr(landlock, "restrict", without_signals)
    assert proven_way(sandbox) == Way(5)


def test_a_landlock_that_stops_nothing_is_found_out(sandbox, monkeypatch, not_root, tmp_path):
    monkeypatch.setattr(landlock, "restrict", lambda *_: confine.libc.call("prctl", 38, 1, 0, 0, 0))
    problem = confinement_problem(sandbox)
    assert "with Landlock, a worker can read" in problem
    assert "and write in" in problem


def test_a_filter_that_stops_nothing_is_found_out(sandbox, monkeypatch, not_root):
    monkeypatch.setattr("heldout.sandbox.syscalls._REFUSED", "")
    assert "a worker can create a socket" in confinement_problem(sandbox)


def test_without_landlock_an_ordinary_user_is_told_what_to_do(sandbox, monkeypatch, not_root):
    monkeypatch.setattr(landlock, "stated_abi", lambda: 0)
    problem = confinement_problem(sandbox)
    assert "no Landlock" in problem
    assert "run it as root" in problem


@as_root
def test_without_landlock_root_needs_no_preparation(sandbox, monkeypatch):
    monkeypatch.setattr(landlock, "stated_abi", lambda: 0)
    assert proven_way(sandbox) == Way(has_view=True)


def test_each_worker_proves_its_own_sandbox(launcher, tmp_path):
    sandbox = Sandbox(readable=(str(data := tmp_path / "data"),))
    data.mkdir()
    assert run(launcher, "1", sandbox=sandbox) == ["1"]
    data.rmdir()
    with pytest.raises(HeldoutError, match=f"could not be started: .*cannot read {data}"):
        run(launcher, "1", sandbox=sandbox)


@pytest.mark.parametrize("forks", [True, False])
def test_a_worker_that_cannot_start_says_why(tmp_path, monkeypatch, forks):
    (tmp_path / "IPython.py").write_text("raise ImportError('this install is broken')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    if not forks:
        monkeypatch.delattr(os, "fork")
    with Launcher() as launcher, pytest.raises(HeldoutError, match="ImportError: this install is"):
        run(launcher, "1", sandbox=Sandbox(confined=False))


def test_a_course_on_the_import_path_is_not_readable(tmp_path, monkeypatch):
    (tmp_path / "graders").mkdir()
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "graders"), *sys.path])
    paths = readable_paths(Sandbox(private=(str(tmp_path),)))
    assert not any(path.is_relative_to(tmp_path) for path in paths)
    assert any(Path(os.__file__).resolve().is_relative_to(path) for path in paths)


def in_container(folder, *command):
    done = subprocess.run(
        [sys.executable, container.__file__, folder, *command], capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.fixture
def reachable(tmp_path_factory):
    return tmp_path_factory.mktemp("container")


@as_root
@pytest.mark.system
def test_the_confinement_tests_pass_in_a_container_without_landlock(reachable):
    tests = Path(__file__).with_name("test_confinement.py")
    pytest_run = sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"
    said = in_container(reachable, *pytest_run, tests)
    assert said.count("[user] PASSED") >= 15, said
    assert "failed" not in said
    assert "error" not in said


@as_root
@pytest.mark.system
def test_in_such_a_container_grade_names_each_mend_and_then_works(reachable):
    script = f"""
        heldout() {{ {shlex.quote(sys.executable)} -m heldout "$@"; }}
        mkdir -m 1777 /drop; heldout init course >/dev/null; cd course
        mkdir -p submitted/student-01; cp -r source/starter submitted/student-01
        heldout grade starter; echo "first: $?"
        chmod o-rwx {reachable}/course; chmod o-w /drop
        heldout grade starter; echo "second: $?"
    """
    said = " ".join(in_container(reachable, "/bin/bash", "-c", script).split())
    assert f"`chmod o-rwx {reachable}/course`" in said
    assert "`chmod o-w /drop`" in said
    assert "first: 1" in said
    assert "second: 0" in said
