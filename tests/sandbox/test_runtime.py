"""Each flood here ends by itself, a little past the tight limits that the tests set."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import psutil
import pytest
from support.engine import TIGHT, run, running

from heldout.model.assignment import Sandbox
from heldout.model.errors import NotGraded
from heldout.sandbox.launcher import Launcher
from heldout.sandbox.protocol import Access
from heldout.sandbox.runtime import Session
from heldout.sandbox.supervisor import Fault
from heldout.values.wire import decode

FAULTS = {
    "loop": ("while True: pass", "within 1 seconds"),
    "loop in C": ("sum(range(10**12))", "within 1 seconds"),
    "sleep": ("time.sleep(60)", "within 1 seconds"),
    "stop": ("os.kill(os.getpid(), 19)", "within 1 seconds"),
    "exit": ("os._exit(0)", "Python itself stopped"),
    "segfault": ("ctypes.string_at(0)", "Python itself stopped"),
    "memory": ("kept = [b'x' * 10**7 for _ in range(60)]", "300 MB of memory"),
    "processes": ("[subprocess.Popen(['sleep', '30']) for _ in range(30)]", "12 processes"),
    "disk": ("[open(f'f{n}', 'wb').write(bytes(10**7)) for n in range(9)]", "20 MB"),
    "nameless files": (
        # They are held for several of the supervisor's checks.
        "[(f := tempfile.TemporaryFile(), f.write(bytes(10**7))) for _ in 'abcd'], time.sleep(0.7)",
        "20 MB",
    ),
    "junk": (
        "[os.write(n, b'x' * 99) for n in range(3, 20) if os.path.exists(f'/proc/self/fd/{n}')]",
        "disturbed the connection",
    ),
}
IMPORTS = "import ctypes, os, subprocess, tempfile, time"


SESSIONS = {}


def call(runtime, exercise, name, *args):
    session = SESSIONS.setdefault((runtime, exercise), Session(exercise))
    return decode(runtime.ask(session, Access(name, None, pickle.dumps((args, {})))).value)


@pytest.mark.parametrize(("code", "reason"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_a_cell_costs_that_statement(launcher, code, reason):
    shown = run(launcher, IMPORTS, f"a = 1\n{code}\ndef b(): return 2", "a + b(), os.listdir()")
    assert reason in shown[1]
    assert shown[2] == "(3, [])"


@pytest.mark.parametrize(("code", "reason"), FAULTS.values(), ids=FAULTS)
def test_a_fault_in_a_call_costs_that_call(launcher, code, reason):
    with running(launcher, IMPORTS, f"def bad():\n {code}", "good = os.listdir") as runtime:
        with pytest.raises(Fault, match=reason):
            call(runtime, "one", "bad")
        assert call(runtime, "two", "good") == []


def test_a_call_that_kills_the_notebook_does_not_cost_the_next_exercise(launcher):
    code = "import os\ndef bad(): os.kill(os.getppid(), 9)\ndef good(): return 1"
    with running(launcher, code) as runtime:
        call(runtime, "one", "bad")
        assert call(runtime, "two", "good") == 1


@pytest.mark.parametrize("threads", ["", "pool = ThreadPoolExecutor(1); pool.submit(int).result()"])
def test_exercises_start_from_the_same_state(launcher, threads):
    code = f"""
        import random, numpy as np
        from concurrent.futures import ThreadPoolExecutor
        random.seed(1); np.random.seed(1); total = 0; pool = None
        {threads}
        def draw():
            global total
            total += pool.submit(int, 1).result() if pool else 1
            return total, random.random(), np.random.rand()
    """
    with running(launcher, code, limits=msgspec.structs.replace(TIGHT, cell_seconds=20)) as runtime:
        first, second = (call(runtime, "one", "draw") for _ in range(2))
        assert first == pytest.approx((1, 0.134364244, 0.417022005))
        assert second[0] == 2
        assert call(runtime, "two", "draw") == first


def test_a_looping_function_stops_a_cell_twice_at_most(launcher):
    uses = "".join(f"x{n} = loop()\n" for n in range(9))
    limits = msgspec.structs.replace(TIGHT, cell_seconds=0.2)
    cells = ("def loop():\n while True: pass", f"{uses}K = 2\ndef f(): return K", "f()")
    shown = run(launcher, *cells, limits=limits)
    assert shown[1].count("TimeoutError") == 2
    assert shown[2] == "2"


def test_definitions_below_a_failure_take_effect(launcher):
    shown = run(launcher, "input()\nprint('no')\nimport math\nK = 2\ndef f(): return K", "f()")
    assert shown[0].startswith("StdinNotImplementedError")
    assert "no" not in shown[0].split("\n")[1:]
    assert shown[1] == "2"


def test_files_are_found_on_either_side_of_a_change_of_folder(launcher):
    files = {"top.txt": b"top", "data/inner.txt": b"inner"}
    read = "print(open({!r}).read())".format
    shown = run(launcher, "%cd data", "1 / 0", read("top.txt"), read("inner.txt"), files=files)
    assert shown[2:] == ["top", "inner"]


def test_a_stub_does_not_replace_an_answer(launcher):
    stub = "def f():\n    'Doc.'\n    raise NotImplementedError()"
    assert run(launcher, "def f(): return 1", stub, "f()")[2] == "1"


def test_tracebacks_hold_the_notebooks_frames_only(launcher):
    with running(launcher, "import json\ndef f():\n    json.loads('')", "f()", "1 +") as runtime:
        failed, broken = (cell.outputs[0]["traceback"] for cell in runtime.cells[1:])
    assert failed[:-1] == [
        "Cell In[2], line 1, in <module>\n    f()",
        "Cell In[1], line 3, in f\n    json.loads('')",
    ]
    assert broken[0] == "Cell In[3], line 1, in <module>\n    1 +"


def test_output_is_cut_but_the_result_is_kept(launcher):
    (shown,) = run(launcher, "print('x' * 20_000_000)\n0.5")
    assert len(shown) < 60_000
    assert "0.5" in shown
    assert "was cut" in shown


def test_waiting_for_a_core_is_not_counted(launcher):
    core = min(os.sched_getaffinity(0))
    pin = f"import os, time; os.sched_setaffinity(0, [{core}])"
    spin = "\nend = time.process_time() + {}\nwhile time.process_time() < end: pass"
    rivals = [subprocess.Popen([sys.executable, "-c", pin + spin.format(2)]) for _ in range(4)]
    try:
        assert run(launcher, pin + spin.format(0.4) + "\n'done'") == ["'done'"]
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()


def test_past_the_limit_for_a_submission_there_is_no_mark(launcher):
    limits = msgspec.structs.replace(TIGHT, submission_seconds=0.5)
    with pytest.raises(NotGraded, match=r"0\.5 seconds"):
        run(launcher, *["import time; time.sleep(0.4)"] * 4, limits=limits)


def test_nothing_outlives_a_killed_supervisor():
    program = """if True:
        import time
        from support.engine import running
        from heldout.sandbox.launcher import Launcher
        code = "import subprocess; subprocess.Popen(['sleep', '60'])"
        with Launcher() as launcher, running(launcher, code):
            print(launcher.folder, flush=True)
            time.sleep(60)
    """
    tests = Path(__file__).parents[1]
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=tests, stdout=subprocess.PIPE, text=True) as supervisor:
        folder = Path(supervisor.stdout.readline().strip())
        family = psutil.Process(supervisor.pid).children(recursive=True)
        supervisor.send_signal(signal.SIGKILL)
    assert len(family) == 3
    for _ in range(300):
        if not folder.exists():
            break
        time.sleep(0.1)
    assert not folder.exists()
    assert not any(process.is_running() for process in family[1:])


def test_it_works_without_fork(monkeypatch):
    monkeypatch.delattr(os, "fork")
    cells = ("import os; n = 0", "os._exit(1)", "def f():\n global n; n += 1; return n", "print(n)")
    with Launcher() as launcher, running(launcher, *cells, sandbox=Sandbox(False)) as runtime:
        assert runtime.cells[1].outputs[0]["ename"] == "Stopped"
        assert runtime.cells[3].outputs[0]["text"] == "0\n"
        assert [call(runtime, session, "f") for session in ("a", "a", "b")] == [1, 2, 1]
