"""The archives that students install, and the wheel at work outside the checkout."""

import ast
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from heldout.course.assignment import load_assignment
from heldout.course.results import read_result
from heldout.course.settings import load_course
from heldout.grading.variants import read_variants
from heldout.notebooks.code import asked_names

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source_nodes():
    trees = (ast.parse(path.read_bytes()) for path in (CHECKOUT / "src").rglob("*.py"))
    return [node for tree in trees for node in ast.walk(tree)]


def test_every_imported_package_is_declared_and_pinned(source_nodes):
    def names(lines):
        return {canonicalize_name(Requirement(line).name) for line in lines if line[0] != "#"}

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = names(project["dependencies"] + extras["dask"])
    modules = {node.module for node in source_nodes if isinstance(node, ast.ImportFrom)}
    modules |= {a.name for node in source_nodes if isinstance(node, ast.Import) for a in node.names}
    packages = {module.partition(".")[0] for module in modules}
    packages -= {"heldout", *sys.stdlib_module_names}
    providers = packages_distributions()
    assert len(packages) > 20
    assert [package for package in packages if not declared & names(providers[package])] == []
    pinned = names((CHECKOUT / "requirements.txt").read_text().splitlines())
    assert declared | names(extras["dev"] + extras["course"]) <= pinned


def test_no_two_classes_share_a_name(source_nodes):
    classes = Counter(node.name for node in source_nodes if isinstance(node, ast.ClassDef))
    assert len(classes) > 50
    assert [name for name, uses in classes.items() if uses > 1] == []


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--directory", folder, cwd=CHECKOUT)
    return folder


@pytest.fixture(scope="module")
def archives(dist):
    with zipfile.ZipFile(*dist.glob("*.whl")) as wheel, tarfile.open(*dist.glob("*.gz")) as sdist:
        return {
            "wheel": {name: wheel.read(name) for name in wheel.namelist()},
            "sdist": {m.name.partition("/")[2]: sdist.extractfile(m).read() for m in sdist},
        }


def test_both_archives_hold_the_package_and_nothing_else(archives):
    package = {name for name in archives["wheel"] if ".dist-info/" not in name}
    assert {"heldout/starter/notebook.ipynb", "heldout/starter/graders/mistakes.py"} <= package
    assert all(name.startswith("heldout/") for name in package)
    about = {"PKG-INFO", "pyproject.toml", "README.md", "LICENSE", ".gitignore"}
    assert archives["sdist"].keys() - about == {f"src/{name}" for name in package}


def test_neither_archive_holds_a_solution_or_a_grader(archives):
    course = load_course(CHECKOUT)
    secrets = set()
    for name in course.assignment_names():
        assignment = load_assignment(course, name, compile=False)
        secrets |= {variant.hint for variant in read_variants(assignment) if variant.hint}
        secrets |= {data.decode() for data in assignment.graders.values() if len(data) > 100}
        for cell in (cell for notebook in assignment.notebooks for cell in notebook.cells):
            if cell.is_solution:
                hidden = set(cell.source.splitlines()) - set(cell.released.splitlines())
                secrets |= {line.strip() for line in hidden if len(line.strip()) > 50}
                secrets |= {f'{key} = "' for key in asked_names(cell) if key.endswith("_choice")}
    assert len(secrets) > 200
    # The README is in the wheel's metadata, and a solution could be quoted there too.
    text = b"\n".join(data for files in archives.values() for data in files.values()).decode()
    assert [secret for secret in secrets if secret in text] == []


@pytest.fixture(scope="module")
def installed(dist, tmp_path_factory):
    """Runs the wheel's command from a new environment that is not activated."""
    home = tmp_path_factory.mktemp("environment")
    venv.create(home, symlinks=True)
    python = home / "bin/python"
    install = ["--python", python, "install", "--no-deps", "--no-index", "--no-compile"]
    run(sys.executable, "-m", "pip", *install, *dist.glob("*.whl"))
    # The dependencies are borrowed. The .pth file of an editable heldout among them is not read.
    packages = next(home.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    env = {"PATH": os.defpath, "HOME": str(tmp_path_factory.mktemp("home"))}
    where = run(python, "-c", "import heldout; print(heldout.__file__)", cwd=home, env=env)
    assert Path(where.strip()).is_relative_to(packages)
    return lambda cwd, *args: run(home / "bin/heldout", *args, cwd=cwd, env=env)


@pytest.fixture(scope="module")
def demo(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    assert "/bin/heldout review" in installed(folder, "demo")
    return load_course(folder / "heldout-demo")


def exercises(course, student):
    return read_result(course, "starter", student).notebooks[0].exercises


def test_demo_outside_a_course_shows_the_starter(demo):
    assert len(list(demo.feedback.glob("*/starter/starter.html"))) == 24
    for student in ("student-01", "student-02", "student-03"):
        assert sum(exercise.score or 0 for exercise in exercises(demo, student)) == 11
    assert any(exercise.hints for exercise in exercises(demo, "student-04"))
    assert {exercise.outcome for exercise in exercises(demo, "student-18")} == {"not attempted"}


def test_init_release_and_grade(installed, demo, tmp_path):
    installed(tmp_path, "init", "course")
    course = load_course(tmp_path / "course")
    assert "starter is verified" in installed(course.root, "release")
    released = json.loads((course.release / "starter/starter.ipynb").read_text())
    assert "sorted(" not in str(released)
    shutil.copytree(demo.submitted / "student-04", course.submitted / "student-04")
    installed(course.root, "grade", "starter")
    assert exercises(course, "student-04") == exercises(demo, "student-04")
