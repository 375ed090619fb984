"""`heldout new`: adds a copy of the starter assignment to the course."""

import os
from importlib.resources import files

from heldout.commands.terminal import say, say_table
from heldout.course.files import replace
from heldout.course.settings import Course, load_course
from heldout.model.errors import HeldoutError

STARTER = "starter"


def run(name: str) -> int:
    course = load_course()
    add_starter(course, name)
    show_starter(course, name)
    say(f"Edit them, then run `heldout verify {name}` and `heldout release {name}`.")
    return 0


def add_starter(course: Course, name: str) -> None:
    source, graders = course.folder(course.source, name), course.graders / name
    for folder in (source, graders):
        if os.path.lexists(folder):
            raise HeldoutError(f"{folder} already exists, and is as it was. Choose another name.")
    starter = files("heldout") / STARTER
    texts = (path for path in (starter / "graders").iterdir() if path.is_file())
    replace(course, graders, {path.name: path.read_bytes() for path in texts})
    replace(course, source, {f"{name}.ipynb": (starter / "notebook.ipynb").read_bytes()})


def show_starter(course: Course, name: str) -> None:
    graders = course.graders / name
    rows = [
        (course.folder(course.source, name) / f"{name}.ipynb", "the exercises and solutions"),
        (graders / "test_exercises.py", "the hidden graders"),
        (graders / "mistakes.py", "known mistakes with hints, and other right answers"),
        (graders / "rubrics.toml", "the rubric of the written answer"),
    ]
    say(f"Added {name}, an example whose answers come with every copy of heldout:")
    say_table([(os.path.relpath(path), holds) for path, holds in rows])
