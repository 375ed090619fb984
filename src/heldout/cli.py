"""The command line. Each command is the `run` function of the module with its name."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from heldout import __version__


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(build_parser().parse_args(argv))
    command = options.pop("command")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="replace")
    # Imports make many objects and no garbage. Searching them, also at exit, takes half a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # jsonschema spends over a second building this optional IRI parser, which notebooks never use.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]

    from heldout.commands.terminal import say_error
    from heldout.model.errors import HeldoutError, UsageError

    try:
        status: int = import_module(f"heldout.commands.{command}").run(**options)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (HeldoutError, OSError) as error:
        say_error(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        say_error("Interrupted.")
        return 130
    return status


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="heldout",
        description="Grade Jupyter notebooks with hidden pytest graders, on top of nbgrader.",
        epilog="Exit codes: 0 done, 1 something needs attention, 2 wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"heldout {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    def on_assignment(name: str, summary: str) -> argparse.ArgumentParser:
        sub = command(name, summary)
        sub.add_argument("name", metavar="NAME", help="the assignment")
        return sub

    demo = command("demo", "grade a made-up class in a folder of its own")
    demo.add_argument("name", nargs="?", metavar="NAME", help="the assignment to show")
    demo.add_argument("--output", type=Path, metavar="DIR", help="a new folder for it")

    init = command("init", "make a course, or add heldout to an nbgrader course")
    init.add_argument("directory", type=Path, metavar="DIR")

    on_assignment("new", "add a small working assignment to edit")

    for name, summary in [
        ("verify", "prove the graders right"),
        ("release", "verify, then compile the student version"),
    ]:
        sub = command(name, summary)
        sub.add_argument("name", nargs="?", metavar="NAME", help="the assignment (default: all)")
    commands.choices["verify"].add_argument("--exercise", metavar="ID", help="only this test cell")

    bundle = on_assignment("bundle", "verify, then make a Gradescope autograder")
    bundle.add_argument("--output", type=Path, required=True, metavar="ZIP")
    for option, default, what in [("--memory", 768, "megabytes"), ("--minutes", 10, "timeout")]:
        summary = f"the {what} set in Gradescope (default: {default})"
        bundle.add_argument(option, type=positive, default=default, metavar="N", help=summary)

    check = command("check", "check a notebook, here or on the course's server")
    submit = command("submit", "hand a notebook in to the course's server")
    for sub in (check, submit):
        sub.add_argument("notebook", type=Path, metavar="NOTEBOOK")
        sub.add_argument("--link", help="your personal link, which is then remembered")
    check.add_argument("--exercise", metavar="ID", help="only this one")
    check.add_argument("--local", action="store_true", help="run the visible checks, here")
    submit.add_argument("--late", action="store_true", help="replace earlier work, though late")

    serve = command("serve", "run the server on which students check and hand in")
    serve.add_argument("--host", metavar="H", help="default: this machine only")
    serve.add_argument("--port", type=int, metavar="N", help="default: 8750; 0 for a free one")
    serve.add_argument("--prefix", default="", metavar="PATH", help="serve under this URL path")
    serve.add_argument("--certificate", type=Path, metavar="FILE", help="for TLS")
    serve.add_argument("--key", type=Path, metavar="FILE", help="the certificate's")
    serve.add_argument("--proxy", metavar="ADDRESS", help="the IP address of a proxy with TLS")
    serve.add_argument("--hub", metavar="GROUP", help="be a JupyterHub service, with these staff")
    serve.add_argument("--jobs", type=positive, metavar="N", help="at once (default: all cores)")
    serve.add_argument("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")

    invite = command("invite", "make a personal sign-in link for each person")
    invite.add_argument("--url", required=True, help="the server's address, as students open it")
    invite.add_argument("--output", type=Path, required=True, metavar="FILE")
    invite.add_argument(
        "--roster", type=Path, metavar="FILE", help="a class list or an LMS's sheet"
    )
    invite.add_argument("--staff", action="append", metavar="NAME", help="a TA; repeatable")
    invite.add_argument("--replace", action="append", metavar="WHO", help="end their old link")

    publish = on_assignment("publish", "open an assignment to students, or later its marks")
    publish.add_argument("--marks", action="store_true", help="their marks and reports")
    publish.add_argument("--withdraw", action="store_true", help="hide it again")
    publish.add_argument("--force", action="store_true", help="though not all is marked or due")

    collect = on_assignment("collect", "put an LMS download into submitted/")
    collect.add_argument("download", nargs="?", type=Path, metavar="ZIP_OR_DIR")
    collect.add_argument(
        "--roster", type=Path, metavar="FILE", help="the LMS's gradebook or worksheet, or a list"
    )
    collect.add_argument("--groups", metavar="COLUMN", help="the roster's column of group names")

    on_assignment("pull", "bring the roster and the work from Canvas")

    grade = on_assignment("grade", "grade what has changed and write the reports")
    grade.add_argument("--student", action="append", metavar="ID", help="only this one; repeatable")
    grade.add_argument("--jobs", type=positive, metavar="N", help="at once (default: all cores)")
    grade.add_argument("--force", action="store_true", help="also grade what has not changed")
    grade.add_argument("--dry-run", action="store_true", help="show the changes, store nothing")
    grade.add_argument("--scheduler", metavar="ADDRESS", help="grade on this Dask cluster")
    grade.add_argument("--unconfined", action="store_true", help="run without the sandbox")

    extend = on_assignment("extend", "give a student more time")
    extend.add_argument("student", metavar="STUDENT")
    extend.add_argument("--days", type=float, required=True, metavar="N", help="0 takes it back")

    review = command("review", "open the marking pages")
    review.add_argument("--port", type=int, metavar="N", help="default: a free one")
    review.add_argument("--prefix", default="", metavar="PATH", help="serve under this URL path")

    export = command("export", "write the grades for an LMS")
    export.add_argument("name", nargs="?", metavar="NAME", help="the assignment")
    export.add_argument(
        "--all", action="store_true", dest="everything", help="one table for the whole term"
    )
    export.add_argument("--to", choices=["csv", "canvas", "moodle"], default="csv")
    export.add_argument("--sheet", type=Path, metavar="FILE", help="the LMS's sheet to fill in")
    export.add_argument("--column", metavar="TITLE", help="the Canvas column, if it is not NAME")
    export.add_argument("--output", type=Path, required=True, metavar="FILE")
    export.add_argument("--reports", type=Path, metavar="ZIP", help="pack the reports for Moodle")

    push = on_assignment("push", "post the marks and the reports to Canvas")
    push.add_argument("--yes", action="store_true", help="do not ask first")
    return parser
