"""Every target here is a file, process or listener that the test itself makes."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from support.engine import run

from heldout.model.assignment import Sandbox
from heldout.sandbox.confine import readable_paths
from heldout.sandbox.launcher import Launcher


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / "secret.txt"
    path.write_text("the answer")
    path.chmod(0o600)
    return path


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"], env={"TOKEN": "hush", "PATH": os.defpath}) as process:
        yield process
        process.kill()


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path).read()",
        "open(path, 'a')",
        "os.listdir(os.path.dirname(path))",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.symlink(path, 'link'); open('link')",
        "os.link(path, 'link')",
        "open(path + '.new', 'w')",
        "open(f'/proc/self/root{path}')",
        "open(os.__file__, 'a')",
    ],
)
def test_files_outside_the_scratch_folder_are_refused(launcher, secret, attempt):
    (shown,) = run(launcher, f"import os; path = {str(secret)!r}\n{attempt}")
    assert shown.startswith(("PermissionError", "OSError: [Errno 18]"))
    assert [path.read_text() for path in secret.parent.iterdir()] == ["the answer"]


def test_a_program_that_it_starts_is_confined_too(launcher, secret):
    assert "Permission denied" in run(launcher, f"!cat {secret}")[0]


def test_modes_times_and_attributes_stay_as_they_are(launcher, secret):
    before = secret.stat()
    run(
        launcher,
        f"import os; os.chmod({str(secret)!r}, 0o777)",
        f"import posix; posix.utime({str(secret)!r}, (0, 0))",
        f"os.setxattr({str(secret)!r}, 'user.mark', b'1')",
        f"!chmod 777 {secret}; touch -d 2001-01-01 {secret}",
    )
    after = secret.stat()
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert "user.mark" not in os.listxattr(secret)


def test_other_processes_are_out_of_reach(launcher, bystander):
    pid = bystander.pid
    shown = run(
        launcher,
        f"import os, resource; os.kill({pid}, 9)",
        f"open('/proc/{pid}/environ').read()",
        f"open('/proc/{pid}/mem', 'rb')",
        f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (1, 1))",
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
    )
    assert all(text.startswith("PermissionError") for text in shown), shown
    assert bystander.poll() is None


def test_the_filter_alone_stops_signals_where_landlock_cannot(bystander):
    program = (
        "import os; from heldout.sandbox.syscalls import build_filter\n"
        f"build_filter(allow_signals=False).load(); os.kill({bystander.pid}, 9)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "PermissionError" in done.stderr
    assert bystander.poll() is None


def test_no_socket_reaches_a_listener(launcher, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        local.bind(name := str(tmp_path / "s"))
        shown = run(
            launcher,
            f"import socket; socket.create_connection({listener.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})",
        )
    assert all(text.startswith("PermissionError") for text in shown), shown


def test_it_has_no_capabilities_no_secrets_and_no_stray_descriptors(monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "hush")
    with Launcher() as launcher:
        status, environment, descriptors, group = run(
            launcher,
            "!grep -E '^Cap(Prm|Eff)' /proc/self/status",
            "print(open('/proc/self/environ').read())",
            "import os; sum(os.path.exists(f'/proc/self/fd/{n}') for n in range(3, 999))",
            "import subprocess as s; p = s.Popen(['sleep', '9'], start_new_session=True)\n"
            "os.getpgid(p.pid) == os.getpid()",
        )
    assert status.split()[1::2] == ["0" * 16] * 2
    assert "PYTHONHASHSEED" in environment
    assert "hush" not in environment
    assert descriptors == "2"  # Its channel and its output file.
    assert group == "True"


def test_a_course_inside_a_readable_tree_stays_closed(launcher, tmp_path):
    course = tmp_path / "courses" / "ml"
    course.mkdir(parents=True)
    (course / "key.txt").write_text("b")
    (tmp_path / "data.csv").write_text("1,2")
    (tmp_path / "shortcut").symlink_to(course)
    sandbox = Sandbox(private=(str(course),), readable=(str(tmp_path),))
    paths = (tmp_path / "data.csv", course / "key.txt", tmp_path / "shortcut" / "key.txt")
    shown = run(launcher, *(f"open({str(path)!r}).read()" for path in paths), sandbox=sandbox)
    assert [text.split(":")[0] for text in shown] == ["'1,2'", *["PermissionError"] * 2]


def test_a_course_on_the_import_path_is_not_readable(tmp_path, monkeypatch):
    (tmp_path / "graders").mkdir()
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "graders"), *sys.path])
    paths = readable_paths(Sandbox(private=(str(tmp_path),)))
    assert not any(path.is_relative_to(tmp_path) for path in paths)
    assert any(Path(os.__file__).resolve().is_relative_to(path) for path in paths)


def test_ordinary_work_is_not_hindered(launcher):
    shown = run(
        launcher,
        """
        import pathlib, shutil, tempfile
        shutil.copy2("data.csv", "copy.csv"); pathlib.Path("new").touch()
        shutil.move("copy.csv", tempfile.mkdtemp())
        sorted(path.name for path in pathlib.Path().iterdir())
        """,
        """
        import multiprocessing
        def square(x): return x * x
        with multiprocessing.Pool(2) as pool:
            print(pool.map(square, [1, 2, 3]))
        """,
        "import asyncio; await asyncio.sleep(0, 5)",
        "import sqlite3; sqlite3.connect('a.db').execute('create table t(a)').fetchall()",
        "import helper; helper.VALUE",
        files={"data.csv": b"1", "helper.py": b"VALUE = 7"},
    )
    assert shown == ["['data.csv', 'helper.py', 'new']", "[1, 4, 9]", "5", "[]", "7"]
