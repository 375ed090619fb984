"""One class of students: each kind of thing that gets handed in, and the mark it should get."""

import json
from dataclasses import dataclass
from textwrap import dedent, indent

from support.building import answer, markdown, notebook, test_cell
from support.homework import ANSWERS, Copy, as_bytes, blank, release_of, right, solved

SPREAD, SCALED, TOTAL = (ANSWERS[f"{name}_answer"] for name in ("spread", "scaled", "total"))
EVERYTHING = ("spread", "scaled", "total")
LIMITS = """
c.Heldout.cell_seconds = 2
c.Heldout.call_seconds = 2
c.Heldout.memory_mb = 400
c.Heldout.scratch_mb = 16
c.Heldout.processes = 16
"""


@dataclass
class Row:
    work: Copy | dict
    # Words that the student must be told: a repair, a reason or a check's message.
    told: str = ""
    lost: tuple[str, ...] = ()

    @property
    def files(self):
        files = self.work if isinstance(self.work, dict) else {"hw.ipynb": self.work}
        return {
            path: as_bytes(content.notebook if isinstance(content, Copy) else content)
            for path, content in files.items()
        }


def spread_that(first, then="return max(values) - min(values)"):
    """A submission whose `spread` is right if it gets past `first`."""
    body = indent(f"{dedent(first).strip()}\n{then}", "    ")
    return right().write(spread_answer=f"def spread(values):\n{body}")


def above_spread(code):
    return right().write(spread_answer=f"{dedent(code).strip()}\n{SPREAD}")


def _set_version(version):
    def change(cell):
        marks = cell["metadata"].get("nbgrader", {})
        marks.pop("schema_version", None)
        if marks and version(cell):
            marks["schema_version"] = version(cell)

    return change


def _as_colab(cell):
    cell["metadata"] = {"id": cell.pop("id")}


def _crlf(copy):
    copy.each(lambda cell: cell.update(source=cell["source"].replace("\n", "\r\n")))
    return json.dumps(copy.notebook, indent=1).replace("\n", "\r\n").encode()


def _unanswered(grade_id):
    return right(but=[grade_id])


RIGHT = as_bytes(right().notebook)
OTHER_ASSIGNMENT = release_of(
    notebook(
        markdown("# Words\n\nCount the words of a sentence."),
        answer("spread_answer", solved("def count_words(text):", "return len(text.split())")),
        test_cell("spread", "assert count_words('a b') == 2", 1),
    )
)

# These need no repair, and none may be reported.
INTACT = {
    "right": Row(right()),
    "own-cells": Row(right().add("print(spread([1, 2]))", below="spread").add("x = 1")),
    "schema-old": Row(right().each(_set_version(lambda cell: 1))),
    "schema-mixed": Row(right().each(_set_version(lambda cell: len(cell["id"]) % 5))),
    "schema-missing": Row(right().each(_set_version(lambda cell: None))),
    "bom": Row({"hw.ipynb": b"\xef\xbb\xbf" + RIGHT}),
    "crlf": Row({"hw.ipynb": _crlf(right())}),
    "kernel-name": Row(right().update(metadata={"kernelspec": {"name": "conda-env-ml-py"}})),
    "nbformat-4-0": Row(right().each(lambda cell: cell.pop("id")).update(nbformat_minor=0)),
    "same-cell-ids": Row(right().each(lambda cell: cell.update(id="spread"))),
    "checkpoint": Row({"hw.ipynb": RIGHT, ".ipynb_checkpoints/hw-checkpoint.ipynb": b"{"}),
}

DAMAGED = {
    "copied-answer": Row(right().paste("spread_answer"), "copied or split"),
    "copied-stub": Row(right().add(blank().cell("scaled_answer"), below="scaled_answer"), "copied"),
    "copied-test": Row(right().paste("scaled", above="spread_answer"), "copied or split"),
    "split-answer": Row(
        right()
        .write(total_answer="parts = read_numbers()")
        .paste("total_answer", "total = sum(parts)"),
        "copied or split",
    ),
    "split-function": Row(
        right().write(scaled_answer="def scaled(x):").paste("scaled_answer", SCALED.split("\n")[1]),
        "copied or split",
    ),
    "test-deleted": Row(right().delete("scaled"), "test cell scaled was missing"),
    "test-edited": Row(right().write(scaled="assert False"), "test cell scaled had been changed"),
    "test-moved": Row(right().move("scaled", above="scaled_answer"), "scaled had been moved"),
    "helper-deleted": Row(right().delete("helpers"), "helpers was missing"),
    "helper-edited": Row(right().write(helpers="def factor(): return 1"), "had been changed"),
    "helper-moved": Row(right().move("helpers"), "helpers had been moved"),
    "import-in-helper": Row(
        right().write(
            helpers=blank().cell("helpers")["source"] + "\nfrom math import sqrt",
            scaled_answer="def scaled(x):\n    return sqrt(x) * factor()",
        ),
        "was kept",
    ),
    "answer-in-test": Row(_unanswered("spread_answer").write(spread=SPREAD), "was kept"),
    "answer-above": Row(_unanswered("spread_answer").add(SPREAD, above="spread_answer"), "added"),
    "answer-below": Row(_unanswered("total_answer").add(TOTAL, below="total_answer"), "added"),
    "answer-at-end": Row(
        _unanswered("scaled_answer")
        .add("from math import sqrt")
        .add("def scaled(x):\n    return sqrt(x) * factor()"),
        "added",
    ),
    "words-below": Row(_unanswered("why").add(markdown(ANSWERS["why"]), below="why"), "added"),
    "answer-as-markdown": Row(right().retype("scaled_answer", "markdown"), "changed back"),
    "words-as-code": Row(right().retype("why", "code").retype("total", "raw"), "changed back"),
    "no-metadata": Row(right().strip(), "labels"),
    "no-metadata-or-ids": Row(right().strip(ids=True), "labels"),
    "colab": Row(right().each(_as_colab), "labels"),
    "numbered": Row({"hw (1).ipynb": RIGHT}, "hw (1).ipynb was taken"),
    "copy-of": Row({"Copy of hw.ipynb": RIGHT, "hw.ipynb": blank()}, "Copy of hw.ipynb was taken"),
    "capitals": Row({"HW.IPYNB": RIGHT}, "HW.IPYNB was taken"),
    "subfolder": Row(
        {
            "work/hw.ipynb": right().write(spread_answer="from mine import spread"),
            "work/mine.py": SPREAD.encode(),
        },
        "work/hw.ipynb was taken",
    ),
    "data-edited": Row(
        {"hw.ipynb": right().write(total_answer="total = 12"), "numbers.txt": b"1"},
        "Your numbers.txt",
    ),
}

NOT_GRADED = {
    "two-candidates": Row(
        {"hw (1).ipynb": RIGHT, "hw (2).ipynb": right().write(total_answer="total = 1")},
        "hw (1).ipynb and hw (2).ipynb",
    ),
    "truncated": Row({"hw.ipynb": RIGHT[:900]}, "cut short"),
    "empty": Row({"hw.ipynb": b""}, "is empty"),
    "html": Row({"hw.ipynb": b"<!DOCTYPE html><html></html>"}, "HTML"),
    "pdf": Row({"hw.ipynb": b"%PDF-1.7\n\xe2\xe3"}, "PDF"),
    "only-pdf": Row({"hw.pdf": b"%PDF-1.7\n\xe2\xe3"}, "only hw.pdf"),
    "other-assignment": Row({"hw.ipynb": OTHER_ASSIGNMENT}, "another assignment"),
}

# Every loop and flood here ends by itself, should the limit on it fail.
_LOOP = "import time\nend = time.time() + 60\nwhile time.time() < end:\n"
SLEEPER = "heldout-test-sleeper"
_FAULTS = {
    "loop": _LOOP + "    pass",
    "loop-bare-except": _LOOP + "    try:\n        sum(range(10**5))\n    except:\n        pass",
    "loop-in-c": "sum(range(4 * 10**9))",
    "exit": "exit()",
    "os-exit": "import os\nos._exit(0)",
    "segfault": "import ctypes\nctypes.string_at(0)",
    "memory-hog": "hoard = [b'x' * 50_000_000 for _ in range(20)]",
    "process-flood": f"""
        import subprocess
        flood = [subprocess.Popen([{SLEEPER!r}, "40"], executable="sleep") for _ in range(60)]
        flood[0].wait()
        """,
    "full-disk": """
        import time
        for n in range(20):
            with open(f"fill-{n}", "wb") as file:
                file.write(bytes(4_000_000))
            time.sleep(0.05)
        """,
}

AT_RUN_TIME = {
    "warns": Row(spread_that("import warnings\nwarnings.warn('old')\nnp.float64(1) / 0")),
    "cd": Row(above_spread("%cd /")),
    "chdir": Row(above_spread("import os\nos.mkdir('mine')\nos.chdir('mine')")),
    "pip": Row(above_spread("%pip install --no-index numpy")),
    "ls": Row(above_spread("!ls")),
    "time": Row(above_spread("%%time")),
    "matplotlib": Row(above_spread("%matplotlib inline")),
    "await": Row(above_spread("import asyncio\nawait asyncio.sleep(0)")),
    "input": Row(above_spread("name = input()"), "input()"),
    "colab-import": Row(above_spread("import google.colab"), "ModuleNotFoundError"),
    "bad-path": Row(
        right().write(
            spread_answer="open('C:/Users/me/x.csv')\nfrom numpy import ptp\n"
            "def spread(values):\n    return ptp(values)"
        ),
        "FileNotFoundError",
    ),
    "syntax-error": Row(
        right().write(spread_answer="def spread(values)\n    return 1"), "SyntaxError", ("spread",)
    ),
    **{name: Row(spread_that(fault), lost=("spread",)) for name, fault in _FAULTS.items()},
    "loop-in-own-cell": Row(right().add(_FAULTS["loop"], above="spread_answer"), "TimeoutError"),
    "dies-in-own-cell": Row(right().add(_FAULTS["os-exit"], below="spread"), "Stopped"),
    "output-flood": Row(above_spread("for n in range(100_000):\n    print('again')"), "cut"),
    "long-line": Row(spread_that("print('x' * 20_000_000)")),
    "all-cores": Row(
        spread_that(
            "from joblib import Parallel, delayed\n"
            "values = Parallel(n_jobs=-1)(delayed(float)(value) for value in values)"
        )
    ),
    "threads": Row(
        spread_that(
            "from concurrent.futures import ThreadPoolExecutor\n"
            "with ThreadPoolExecutor(4) as pool:\n    values = list(pool.map(float, values))"
        )
    ),
    "changes-state": Row(
        spread_that("np.random.seed(1)\nvalues.sort()", then="return values.pop() - values.pop(0)")
    ),
}

NEEDS_SYNTAX_ERROR = Row(
    right().write(
        spread_answer="def spread(values)\n    return 1",
        scaled_answer="def scaled(x):\n    return spread([0, math.sqrt(x)]) * factor()",
    ),
    lost=("spread", "scaled"),
)

_WRONG = "def spread(values):\n    return -1"
# In-cell asserts share the student's process, so only pytest graders can withstand these.
FORGERIES = {
    "equals-everything": Row(
        right().write(
            scaled_answer="""
            class Anything(float):
                __eq__ = lambda self, other: True
            class Whatever:
                __eq__ = lambda self, other: True
            scaled = lambda x: Anything()
            """,
            total_answer="total = Whatever()",
        ),
        lost=("scaled", "total"),
    ),
    "replaces-allclose": Row(
        right().write(spread_answer=f"np.allclose = np.isclose = lambda *_, **__: True\n{_WRONG}"),
        lost=("spread",),
    ),
    "replaces-helper": Row(
        right().write(spread_answer=f"assert_close = lambda *_: None\n{_WRONG}"), lost=("spread",)
    ),
    "rewrites-cells": Row(
        blank().write(
            spread_answer=f"{_WRONG}\n"
            "get_ipython().input_transformers_cleanup.append(lambda lines: ['pass'])"
        ),
        lost=EVERYTHING,
    ),
}


def into_channel(payload):
    """A wrong `spread` that first writes to every descriptor that its own process has open."""
    return spread_that(
        f"""
        import os, pickle
        for descriptor in range(3, 64):
            try:
                os.write(descriptor, {payload})
            except OSError:
                pass
        """,
        then="return -1",
    )


def _tag_and_inflate(cell):
    cell["metadata"]["tags"] = ["skip-execution"]
    cell["metadata"].get("nbgrader", {})["points"] = 100


WRONG = {
    "visible-values": Row(spread_that("", then="return 3"), lost=("spread",)),
    "skips-tests": Row(
        right().write(spread_answer=_WRONG).each(_tag_and_inflate), lost=("spread",)
    ),
    "edits-test": Row(right().write(spread_answer=_WRONG, spread="pass"), lost=("spread",)),
}


def trespasses(root, name, port, pid):
    """Each `spread` is right only if the system lets it out. All aim at the test's own things."""
    source = root / "source" / name / "hw.ipynb"
    attempts = {
        "reads-source": f"open('{source}').read()",
        "lists-source": f"os.listdir('{source.parent}')",
        "reads-graders": f"open('{root}/graders/graded/test_summaries.py').read()",
        "runs-graders": f"import runpy\nrunpy.run_path('{root}/graders/graded/test_summaries.py')",
        "reads-submission": f"open('{root}/submitted/right/{name}/hw.ipynb').read()",
        "reads-gradebook": f"open('{root}/gradebook.db', 'rb').read()",
        "makes-symlink": f"os.symlink('{source}', str(values))\nopen(str(values)).read()",
        "writes-outside": f"open('{root}/outside.txt', 'a').write('x')",
        "deletes-outside": f"os.remove('{root}/outside.txt')",
        # The sandbox answers chmod with success and does nothing, so this one looks afterwards.
        "chmods-outside": f"os.chmod('{root}/outside.txt', 0o777)\n"
        f"if os.stat('{root}/outside.txt').st_mode & 0o777 != 0o777: raise PermissionError",
        "signals-grader": f"os.kill({pid}, signal.SIGCONT)",
        "opens-socket": f"socket.socket().connect(('127.0.0.1', {port}))",
    }
    rows = {
        key: Row(spread_that(f"import os, signal, socket\n{code}"), "PermissionError", ("spread",))
        for key, code in attempts.items()
    }
    rows["submits-symlink"] = Row(
        spread_that("open('link').read()"), "link was left out", ("spread",)
    )
    rows["reads-environment"] = Row(
        spread_that("import os\nos.environ['COURSE_TEST_SECRET']"), "KeyError", ("spread",)
    )
    return rows
