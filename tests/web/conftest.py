import shutil

import pytest
from support.browsing import browser, tab  # noqa: F401
from support.building import heldout
from support.courses import gradebook as nbgraders_gradebook
from support.reviewed_course import NAME, build_course
from support.reviewing import Server

from heldout.course.settings import load_course


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    root = build_course(tmp_path_factory.mktemp("graded"))
    run = heldout(root, "grade", NAME, "--jobs", 1)
    assert (root / "gradebook.db").exists(), run.stdout + run.stderr
    return root


@pytest.fixture
def root(graded, tmp_path):
    return shutil.copytree(graded, tmp_path / "course")


@pytest.fixture
def course(root):
    return load_course(root)


@pytest.fixture
def gradebook(course):
    """As nbgrader's own tools open it."""
    with nbgraders_gradebook(course.root) as opened:
        yield opened


@pytest.fixture
def book(course):
    with course.open_gradebook() as opened:
        yield opened


@pytest.fixture(scope="module")
def server(graded, tmp_path_factory):
    """Shared by a module's tests, so each of them changes the marks of a different question."""
    root = shutil.copytree(graded, tmp_path_factory.mktemp("served") / "course")
    with Server(root, "--prefix", "/user/ta/review") as running:
        yield running
