"""Runs a Gradescope bundle, or the Dockerfile's steps, in a fresh minimal root file system.

    python scripts/containers.py FOLDER gradescope [ASSIGNMENT]
    python scripts/containers.py FOLDER docker

It needs root and debootstrap, and no Docker. The commands run with Docker's capabilities and
without Landlock. ASSIGNMENT is one of this checkout's, in place of the starter.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from heldout.sandbox import libc

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "tests"))

from support.container import keep_dockers_capabilities, lose_landlock  # noqa: E402
from support.gradescope import PRYING, marks_of, marks_stored, with_cells  # noqa: E402

FOLDER = Path(sys.argv[1]).resolve()
BASE, ROOT, DEMO = FOLDER / "base", FOLDER / "root", FOLDER / "demo"
NEW_MOUNTS = 0x20000
ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"}


def heldout(cwd, *arguments):
    subprocess.run([sys.executable, "-m", "heldout", *arguments], cwd=cwd, check=True)


def make_root():
    if not BASE.exists():
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", BASE], check=True)
    shutil.rmtree(ROOT, ignore_errors=True)
    subprocess.run(["cp", "-a", BASE, ROOT], check=True)
    if certificates := os.environ.get("SSL_CERT_FILE"):
        # For a network that signs with its own.
        shutil.copy(certificates, ROOT / "etc/network.pem")
        ENVIRONMENT.update(SSL_CERT_FILE="/etc/network.pem", PIP_CERT="/etc/network.pem")


def inside(*command, cwd="/", status=0):
    """Gives the most memory that its processes had together, in MB."""

    def enter():
        libc.call("unshare", NEW_MOUNTS)
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        for kind, place in [("proc", "proc"), ("tmpfs", "dev/shm")]:
            subprocess.run(["mount", "-t", kind, kind, ROOT / place], check=True)
        os.chroot(ROOT)
        os.chdir(cwd)
        lose_landlock()
        keep_dockers_capabilities()

    process, peak = psutil.Popen(command, env=ENVIRONMENT, preexec_fn=enter), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.1)
    assert process.returncode == status, command
    return peak // 2**20


def upload(files):
    top = ROOT / "autograder"
    for folder in ("submission", "results"):
        shutil.rmtree(top / folder, ignore_errors=True)
    (top / "results").mkdir()
    shutil.copytree(files, top / "submission")
    # Each upload meets the image as it was built, and open to all.
    top.chmod(0o755)
    began = time.monotonic()
    peak = inside("/autograder/run_autograder")
    results = json.loads((top / "results/results.json").read_bytes())
    print(f"{files.parent.name}: {results['score']}, {peak} MB, {time.monotonic() - began:.0f} s")
    assert peak < 768
    return results


def try_gradescope(name):
    heldout(DEMO, "bundle", name, "--output", FOLDER / "autograder.zip")
    shutil.unpack_archive(FOLDER / "autograder.zip", ROOT / "autograder/source")
    shutil.copy(ROOT / "autograder/source/run_autograder", ROOT / "autograder")
    (ROOT / "autograder/run_autograder").chmod(0o755)
    inside("bash", "/autograder/source/setup.sh")
    students = sorted((DEMO / "submitted").iterdir())
    for student in students:
        assert marks_of(upload(student / name)) == marks_stored(DEMO, name, student.name)
    print(f"ok  grade's marks for {len(students)} students")

    prying = with_cells(students[0] / name, FOLDER / "prying" / name, PRYING.format("/autograder"))
    assert marks_of(upload(prying)) == marks_stored(DEMO, name, students[0].name)
    print("ok  reading the graders and writing results.json get nowhere")
    hoard = "kept = [b'x' * 10**7 for _ in range(90)]"
    hoarding = with_cells(students[0] / name, FOLDER / "hoarding" / name, hoard)
    assert marks_of(upload(hoarding)) == marks_stored(DEMO, name, students[0].name)
    print("ok  a cell that wants 900 MB is stopped within the container's memory")


def try_docker(name):
    text = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", "")
    steps = re.findall(r"^([A-Z]+) (.*)", text, re.M)
    for step, rest in steps:
        if step == "RUN":
            inside("sh", "-c", rest)
        elif step == "COPY":
            *sources, target = rest.split()
            (ROOT / target[1:].rpartition("/")[0]).mkdir(parents=True, exist_ok=True)
            subprocess.run(["cp", "-r", *sources, f"{ROOT}{target}"], cwd=CHECKOUT, check=True)
    folder, entry = dict(steps)["WORKDIR"], json.loads(dict(steps)["ENTRYPOINT"])
    course = shutil.copytree(DEMO, f"{ROOT}{folder}")
    shutil.rmtree(course + "/autograded")
    # Two of the class hand in unreadable files.
    inside(*entry, "grade", name, "--force", cwd=folder, status=1)
    students = [path.name for path in (DEMO / "submitted").iterdir()]
    assert all(marks_stored(course, name, who) == marks_stored(DEMO, name, who) for who in students)
    print(f"ok  the same marks as outside, for {len(students)} students")


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    make_root()
    shutil.rmtree(DEMO, ignore_errors=True)
    heldout(CHECKOUT if sys.argv[3:] else FOLDER, "demo", *sys.argv[3:], "--output", DEMO)
    {"gradescope": try_gradescope, "docker": try_docker}[sys.argv[2]](*sys.argv[3:] or ["starter"])
