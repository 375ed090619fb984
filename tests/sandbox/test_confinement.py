"""Each test runs once for each way to confine that this machine can be held to.

Every target here is a file, process or listener that the test itself makes.
"""

import ast
import errno
import os
import pickle
import platform
import socket
import subprocess

import pytest
from support.engine import run, running

from heldout.model.assignment import Sandbox
from heldout.sandbox.confine import Way, proven_way, ways_to_try
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Access
from heldout.sandbox.runtime import Session
from heldout.values.wire import decode

# A user without a view needs the machine laid out for it, so test_ways.py does that in a container.
BEST = proven_way(Sandbox())
WAYS = [way for way in ways_to_try()[ways_to_try().index(BEST) :] if way != Way()] or [BEST]
REFUSALS = ("PermissionError", "FileNotFoundError", "OSError: [Errno 18]", "OSError: [Errno 30]")


def name_of(way):
    return f"landlock-{way.abi}" if way.abi else "user-with-view" if way.has_view else "user"


@pytest.fixture(autouse=True, params=WAYS, ids=name_of)
def way(request, monkeypatch):
    monkeypatch.setattr("heldout.sandbox.launcher.proven_way", lambda _: request.param)
    return request.param


@pytest.fixture(scope="module")
def launcher():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_TOKEN", "hush")
        started = Launcher()
    with started:
        yield started


def call(runtime, exercise, name):
    return decode(runtime.ask(Session(exercise), Access(name, None, pickle.dumps(((), {})))).value)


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


def test_files_outside_the_scratch_folder_are_refused(launcher, secret):
    attempts = [
        "open(path).read()",
        "open(path, 'a')",
        "os.listdir(os.path.dirname(path))",
        "os.truncate(path, 0)",
        "posix.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.open(path, 3 | os.O_TRUNC)",
        "os.open(path, 3)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.symlink(path, 'link'); open('link')",
        "os.link(path, 'hard')",
        "open(path + '.new', 'w')",
        "open(f'/proc/self/root{path}')",
        "open(os.__file__, 'a')",
        "open('../../beside', 'w')",
        "os.listdir('../..')",
        f"os.listdir({str(launcher.folder)!r})",
    ]
    _, *shown = run(launcher, f"import os, posix; path = {str(secret)!r}", *attempts)
    outcomes = zip(attempts, shown, strict=True)
    assert [(attempt, text) for attempt, text in outcomes if not text.startswith(REFUSALS)] == []
    assert [path.read_text() for path in secret.parent.iterdir()] == ["the answer"]


def test_a_program_that_it_starts_is_confined_too(launcher, secret):
    (shown,) = run(launcher, f"!cat {secret}")
    assert shown.endswith(("Permission denied", "No such file or directory"))


def test_a_file_that_it_may_read_cannot_be_emptied(launcher, tmp_path_factory, way):
    folder = tmp_path_factory.mktemp("data")
    if way == Way():
        folder = folder.rename(folder.parents[2] / "data")
    folder.chmod(0o755)
    (data := folder / "data.csv").write_text("1,2")
    shown = run(
        launcher,
        f"import ctypes, os, posix; path = {str(data)!r}; print(open(path).read())",
        "posix.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.open(path, 3 | os.O_TRUNC)",
        "how = (ctypes.c_uint64 * 3)(os.O_TRUNC, 0, 0); size = ctypes.c_long(24)\n"
        "ctypes.CDLL(None).syscall(437, -100, path.encode(), how, size)",
        sandbox=Sandbox(readable=(str(folder),)),
    )
    assert (shown[0], shown[4]) == ("1,2", "-1")
    assert all(text.startswith(REFUSALS) for text in shown[1:4]), shown
    assert data.read_text() == "1,2"


def test_one_worker_is_out_of_anothers_reach(launcher):
    code = "import os; open('mine', 'w').close(); os.getpid(), os.getcwd()"
    with running(launcher, code, "def alive(): return True") as other:
        pid, folder = ast.literal_eval(other.cells[0].outputs[0]["data"]["text/plain"])
        shown = run(
            launcher,
            f"open('{folder}/mine')",
            f"open('/proc/{pid}/cwd/mine')",
            f"open('/proc/{pid}/mem', 'rb')",
            f"import os; os.kill({pid}, 9)",
            f"os.killpg({pid}, 9)",
        )
        assert all(text.startswith(REFUSALS) for text in shown), shown
        assert call(other, "one", "alive")


def test_it_makes_no_namespace(launcher):
    clone = {"x86_64": 56, "aarch64": 220}[platform.machine()]
    shown = run(
        launcher,
        "import ctypes, os; libc = ctypes.CDLL(None, use_errno=True); user = 0x10000000\n"
        "def attempt(result): return os._exit(0) if result == 0 else ctypes.get_errno()",
        "libc.unshare(user), ctypes.get_errno()",
        f"attempt(libc.syscall({clone}, user | 17, None, None, None, None))",
        "attempt(libc.syscall(435, (ctypes.c_uint64 * 8)(user, 0, 0, 0, 17), ctypes.c_long(64)))",
    )
    assert shown[1:] == [f"(-1, {errno.EPERM})", str(errno.EPERM), str(errno.ENOSYS)]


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
        f"import ctypes, os; libc = ctypes.CDLL(None); os.kill({pid}, 9)",
        f"open('/proc/{pid}/environ').read()",
        f"open('/proc/{pid}/mem', 'rb')",
        f"if libc.prlimit({pid}, 7, (ctypes.c_uint64 * 2)(1, 1), None): raise PermissionError",
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        f"if libc.tgkill({pid}, {pid}, 9): raise PermissionError",
        f"if libc.sigqueue({pid}, 9, None): raise PermissionError",
        f"if libc.syscall(424, libc.syscall(434, {pid}, 0), 9, None, 0): raise PermissionError",
    )
    assert all(text.startswith("PermissionError") for text in shown), shown
    assert bystander.poll() is None


def test_no_socket_reaches_a_listener(launcher, tmp_path_factory):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
    ):
        # A socket's path has room for 107 bytes.
        local.bind(name := str(tmp_path_factory.mktemp("s") / "s"))
        shown = run(
            launcher,
            f"import socket; socket.create_connection({listener.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {name!r})",
        )
    assert all(text.startswith("PermissionError") for text in shown), shown


def test_it_has_no_capabilities_no_secrets_and_no_stray_descriptors(launcher):
    # The template holds descriptors for this other worker.
    with running(launcher, "1"):
        status, environment, descriptors, group = run(
            launcher,
            "!grep -E '^Cap(Prm|Eff)' /proc/self/status",
            "print(open('/proc/self/environ').read())",
            "import os; links = [f'/proc/self/fd/{n}' for n in range(3, 999)]\n"
            "sum(os.readlink(link) != '/dev/urandom' for link in links if os.path.exists(link))",
            "import subprocess as s; p = s.Popen(['sleep', '9'], start_new_session=True)\n"
            "os.getpgid(p.pid) == os.getpid()",
        )
    assert status.split()[1::2] == ["0" * 16] * 2
    assert "PYTHONHASHSEED" in environment
    assert "hush" not in environment
    assert descriptors == "2"  # Its channel and its output file.
    assert group == "True"


def test_a_course_inside_a_readable_tree_stays_closed(launcher, tmp_path, way):
    if way == Way():
        tmp_path = tmp_path.rename(tmp_path.parents[2] / "tree")
    tmp_path.chmod(0o755)
    course = tmp_path / "courses" / "ml"
    course.mkdir(0o700 if way == Way() else 0o755, parents=True)
    (course / "key.txt").write_text("b")
    (tmp_path / "data.csv").write_text("1,2")
    (tmp_path / "shortcut").symlink_to(course)
    sandbox = Sandbox(private=(str(course),), readable=(str(tmp_path),))
    paths = (tmp_path / "data.csv", course / "key.txt", tmp_path / "shortcut" / "key.txt")
    shown = run(launcher, *(f"open({str(path)!r}).read()" for path in paths), sandbox=sandbox)
    assert shown[0] == "'1,2'"
    assert all(text.startswith(REFUSALS) for text in shown[1:]), shown


def test_its_supervisor_sees_its_open_files(launcher):
    hoard = "[(f := tempfile.TemporaryFile(), f.write(bytes(10**7))) for _ in 'abc'], time.sleep(9)"
    assert "20 MB" in run(launcher, "import tempfile, time", hoard)[1]
    reader = "file = open('a.txt', 'rb', buffering=0)\ndef read(): return file.read(1)"
    with running(launcher, reader, files={"a.txt": b"12"}) as runtime:
        assert [call(runtime, exercise, "read") for exercise in "ab"] == [b"1", b"1"]


def test_what_it_writes_reaches_the_next_notebook(launcher):
    with running(launcher, "open('out.txt', 'w').write('a')", files={"in.txt": b"b"}) as runtime:
        assert runtime.written_files() == {"out.txt": b"a"}


def test_it_may_signal_its_own_processes(launcher):
    shown = run(
        launcher,
        """
        import os, signal, subprocess, threading
        try: subprocess.run(["sleep", "60"], timeout=0.01)
        except subprocess.TimeoutExpired: print("ended")
        """,
        "!sleep 60 & kill $!; wait $!; echo $?",
        """
        heard = []; signal.signal(signal.SIGUSR1, lambda *_: heard.append(1))
        signal.raise_signal(signal.SIGUSR1); os.kill(os.getpid(), signal.SIGUSR1)
        signal.pthread_kill(threading.get_ident(), signal.SIGUSR1); os.killpg(0, signal.SIGUSR1)
        len(heard)
        """,
        "gone = subprocess.Popen('true'); gone.wait(); os.kill(gone.pid, 0)",
    )
    assert shown == ["ended", "143", "4", "ProcessLookupError: [Errno 3] No such process"]


def test_its_own_files_move_and_shrink(launcher):
    shown = run(
        launcher,
        """
        import os, pathlib
        os.makedirs("a/b"); os.mkdir("c"); pathlib.Path("one").write_text("12345")
        os.rename("one", "a/two"); pathlib.Path("a/two").replace("a/b/three")
        os.rename("a/b", "c/d"); os.truncate("c/d/three", 2); os.link("c/d/three", "four")
        open("four").read()
        """,
        "os.rename('four', 'c/d')",
        "!mv four a/; truncate -s 1 a/four; find . | sort | xargs; cat <(echo ok) a/four",
    )
    assert shown[0] == "'12'"
    assert shown[1].startswith("IsADirectoryError")
    assert shown[2] == ". ./a ./a/four ./c ./c/d ./c/d/three\nok\n1"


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
        "import getpass; getpass.getuser()",
        "!python -c 'import msgspec; print(8)'",
        files={"data.csv": b"1", "helper.py": b"VALUE = 7"},
    )
    assert shown == [
        "['data.csv', 'helper.py', 'new']",
        "[1, 4, 9]",
        "5",
        "[]",
        "7",
        "'student'",
        "8",
    ]
