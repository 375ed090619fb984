"""Runs the commands that Windows users need under Wine, in a venv, as they would.

    python scripts/wine.py FOLDER

It needs micromamba, uv, and Debian's wine, wine64 and binutils-mingw-w64-x86-64. FOLDER keeps the
Windows Python between runs.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from support.reviewing import Client  # noqa: E402

FOLDER = Path(sys.argv[1]).resolve()
PYTHON, VENV, WORK = FOLDER / "python", FOLDER / "venv", FOLDER / "my courses"
HELDOUT = ("wine", VENV / "Scripts/heldout.exe")
LINUX = (sys.executable, "-m", "heldout")
os.environ.update(WINEPREFIX=str(FOLDER / "wine"), WINEDEBUG="-all")
# NumPy needs Microsoft's C library, which comes with this Python, and not Wine's.
os.environ["WINEDLLOVERRIDES"] = "mscoree,mshtml,winedbg.exe=;ucrtbase=n,b"


def run(*command, cwd=FOLDER, status=0):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=cwd, text=True, errors="replace", **pipes)
    assert done.returncode == status, done.stdout
    return done.stdout


def install():
    if not VENV.exists():
        conda = ("--platform", "win-64", "--channel", "conda-forge", "python=3.11")
        run("micromamba", "create", "--yes", "--prefix", PYTHON, *conda)
        # Wheels built with Rust need one function of Windows 10 that Wine 8 lacks.
        (FOLDER / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("x86_64-w64-mingw32-as", "-o", "empty.o", os.devnull)
        library = PYTHON / "bcryptprimitives.dll"
        run("x86_64-w64-mingw32-ld", "--shared", "-e0", "-o", library, "random.def", "empty.o")
        run("wine", "winecfg", "-v", "win10")
        run("wine", PYTHON / "python.exe", "-m", "venv", VENV.name)
    target = ("--python-platform=windows", "--python-version=3.11", "--compile-bytecode")
    pins = CHECKOUT / "requirements.txt"
    run("uv", "pip", "install", *target, "--target", VENV / "Lib/site-packages", "-r", pins)
    shutil.rmtree(FOLDER / "dist", ignore_errors=True)
    run(sys.executable, "-m", "hatchling", "build", "-twheel", "-d", FOLDER / "dist", cwd=CHECKOUT)
    (wheel,) = (FOLDER / "dist").iterdir()
    pip = ("-m", "pip", "install", "--no-deps", "--no-index", "--force-reinstall")
    run("wine", VENV / "Scripts/python.exe", *pip, wheel.relative_to(FOLDER))


def heldout(cwd, *arguments, says, status=0):
    began = time.monotonic()
    said = run(*HELDOUT, *arguments, cwd=cwd, status=status)
    assert says in said, said
    print(f"ok  heldout {' '.join(arguments)}  ({time.monotonic() - began:.0f} s)", flush=True)
    return time.monotonic() - began


def check_a_sleeping_cell(course):
    folder = shutil.copytree(course / "release/starter", WORK / "sleeper")
    handout = json.loads((folder / "heldout-check.json").read_bytes())
    handout["limits"]["cell_seconds"] = 5
    (folder / "heldout-check.json").write_text(json.dumps(handout))
    notebook = json.loads((folder / "starter.ipynb").read_bytes())
    sleep = {"cell_type": "code", "source": "import time; time.sleep(999)", "metadata": {}}
    notebook["cells"].append(sleep)
    (folder / "starter.ipynb").write_text(json.dumps(notebook))
    assert heldout(folder, "check", "starter.ipynb", says="within 5 seconds", status=1) < 200


def mark_in_review(demo):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*HELDOUT, "review"], cwd=demo, text=True, **pipes) as review:
        try:
            address = re.search(r"http://\S+", review.stdout.readline())[0]
            client = Client(SimpleNamespace(address=address, base=address.partition("?")[0]))
            page = client.page("assignments/starter/mark?exercise=starter/ex06")
            client.save(page.select_one("#marking"), score=0.25).raise_for_status()
        finally:
            # It ends the programs of this folder's Wine, and no others.
            run("wineserver", "-k")
    print("ok  heldout review", flush=True)


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    install()
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir()
    course, demo = WORK / "my course", WORK / "heldout-demo"
    heldout(WORK, "init", course.name, says='cd "my course"')
    heldout(course, "verify", says="starter is verified")
    heldout(course, "release", says="Released starter")
    heldout(course, "check", r"source\starter\starter.ipynb", says="visible checks passed")
    check_a_sleeping_cell(course)
    heldout(WORK, "demo", says=" review")
    heldout(demo, "grade", "starter", says="needs Linux", status=1)
    mark_in_review(demo)
    heldout(demo, "export", "starter", "--output", "marks.csv", says="marks.csv:", status=1)
    assert ".25" in (demo / "marks.csv").read_text(encoding="utf-8-sig")

    run(*LINUX, "demo", "--output", "on-linux", cwd=WORK)
    # As after grading in a container: Windows must take those marks as current.
    said = run(*HELDOUT, "export", "starter", "--output", "m.csv", cwd=WORK / "on-linux", status=1)
    assert said == run(
        *LINUX, "export", "starter", "--output", "m.csv", cwd=WORK / "on-linux", status=1
    )
    scores = [
        {
            path.parts[-3]: [one["score"] for one in result["notebooks"][0]["exercises"]]
            for path in folder.glob("autograded/*/starter/heldout.json")
            for result in [json.loads(path.read_bytes())]
        }
        for folder in (demo, WORK / "on-linux")
    ]
    assert scores[0] == scores[1], scores
    print(f"ok  the same marks as on Linux, for {len(scores[0])} students")


if __name__ == "__main__":
    main()
