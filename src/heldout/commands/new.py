"""`heldout new`."""

from heldout.commands.terminal import from_here, say, say_table
from heldout.course.scaffold import add_starter
from heldout.course.settings import Course, load_course


def run(name: str) -> int:
    course = load_course()
    add_starter(course, name)
    say_starter(course, name)
    say(f"Edit them, then run `heldout verify {name}` and `heldout release {name}`.")
    return 0


def say_starter(course: Course, name: str) -> None:
    graders = course.graders / name
    rows = [
        (course.folder(course.source, name) / f"{name}.ipynb", "the exercises and solutions"),
        (graders / "test_exercises.py", "the hidden graders"),
        (graders / "mistakes.py", "known mistakes with hints, and other right answers"),
        (graders / "rubrics.toml", "the rubric of the written answer"),
    ]
    say(f"Added {name}, an example whose answers come with every copy of heldout:")
    say_table([(from_here(path), holds) for path, holds in rows])
