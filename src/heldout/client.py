"""Checks and hands in a notebook, from one of its cells. It needs nothing but Python 3.8.

    import heldout_client; heldout_client.check()         the exercise above this cell
    import heldout_client; heldout_client.check("all")    every exercise
    import heldout_client; heldout_client.submit()        hands in

In a terminal: python heldout_client.py check|submit NOTEBOOK
"""

from __future__ import annotations

import base64
import contextlib
import getpass
import http.client
import json
import os
import re
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, urlsplit

# It comes with the download, and names the course, the assignment and its files.
COURSE_FILE = "heldout-course.json"
MAX_UPLOAD_BYTES = 25_000_000
TOO_LARGE = (
    f"That is over {MAX_UPLOAD_BYTES // 10**6} MB. Clear the notebook's outputs and save it."
)
_NAME = "heldout_client"
_SAVE_SECONDS = 3
_ANSWER_SECONDS = 3600
# JupyterLab and Notebook 7 offer a cell no other way to save.
_PRESS_SAVE = """(() => {
  if (window.Jupyter?.notebook) return Jupyter.notebook.save_notebook();
  const modifier = /Mac/.test(navigator.platform) ? "metaKey" : "ctrlKey";
  const keys = {key: "s", code: "KeyS", keyCode: 83, bubbles: true, [modifier]: true};
  document.body.dispatchEvent(new KeyboardEvent("keydown", keys));
})()"""


class Refusal(Exception):
    """The message is for the student."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Account(NamedTuple):
    address: str
    token: str

    def ask(self, path: str, form: dict[str, Any] | None = None) -> Any:
        body = None if form is None else json.dumps(form).encode()
        request = urllib.request.Request(self.address + path, body)
        request.add_unredirected_header("Authorization", f"token {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_ANSWER_SECONDS) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            with error:
                is_ours = error.headers.get_content_type() == "text/plain"
                text = error.read().decode(errors="replace") if is_ours else ""
            raise Refusal(text or f"{self.address} answers: {error}.", error.code) from None
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Refusal(
                f"{self.address} did not answer as a course does ({error}). Try again. "
                "Work is handed in only once you have a receipt."
            ) from None


# Links. They are kept in the user's own config folder, by course.


def is_safe_address(address: str) -> bool:
    """Plain HTTP would show a link to the whole network."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    host = parts.hostname or ""
    return bool(host) and (parts.scheme == "https" or (parts.scheme == "http" and is_local(host)))


def is_local(host: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d{1,3}){3}", host))


def remember(link: str) -> Account:
    # Mail programs put brackets around a link, and a sentence a full stop after it.
    address, _, query = link.strip().strip("<>\"'.").partition("?")
    token = parse_qs(query).get("token", [""])[0]
    if not (re.fullmatch(r"[\w-]+", token, re.ASCII) and is_safe_address(address)):
        raise Refusal("That is not a personal link. Copy all of it, from https:// to its end.")
    account = Account(address.rstrip("/") + "/", token)
    links = {**_links(), account.ask("me")["course"]: account}
    _links_file().parent.mkdir(parents=True, exist_ok=True)
    with open(_links_file(), "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        json.dump(links, file)
    return account


def known_account(notebook: Path) -> Account | None:
    course = _read_json(notebook.parent / COURSE_FILE).get("course")
    token = os.environ.get("JUPYTERHUB_API_TOKEN", "")
    addresses = os.environ.get("HELDOUT_URL", "").split() if token else []
    on_hub = [Account(address.rstrip("/") + "/", token) for address in addresses]
    if len(on_hub) == 1 and not _links():
        return on_hub[0]
    if course in _links():
        return _links()[course]
    for account in on_hub if course else ():
        with contextlib.suppress(Refusal):
            if account.ask("me")["course"] == course:
                return account
    known = [*on_hub, *_links().values()]
    return known[0] if len(known) == 1 and not course else None


def _links_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA")
    return Path(folder or Path.home() / ".config", "heldout", "links.json")


def _links() -> dict[str, Account]:
    return {course: Account(*pair) for course, pair in _read_json(_links_file()).items()}


def _read_json(path: Path) -> dict[str, Any]:
    """Empty where it is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


# Sending. Each gives the server's answer: its `text`, its `html`, and whether all `is_well`.


def send_check(account: Account, notebook: Path, exercise: str = "") -> dict[str, Any]:
    data, content = _read(notebook), _read_json(notebook)
    with contextlib.suppress(KeyError, TypeError):
        # Outputs are most of a notebook, and a check has no use for them.
        cells = [{**cell, "outputs": []} for cell in content["cells"]]
        data = json.dumps({**content, "cells": cells}).encode()
    return dict(account.ask("check", {**_upload(notebook, data), "exercise": exercise}))


def send_hand_in(account: Account, notebook: Path, agrees: Callable[[str], bool]) -> dict[str, Any]:
    form = _upload(notebook, _read(notebook))
    answer: dict[str, Any] = account.ask("hand-in", form)
    while answer.get("late_days"):
        if not agrees(answer["text"]):
            raise Refusal("Nothing was handed in. Your earlier work stands.")
        answer = account.ask("hand-in", {**form, "late_days": answer["late_days"]})
    return answer


def ask_student(cost: str) -> bool:
    print(cost)
    try:
        return input("Hand it in all the same? Type yes: ").strip().lower() == "yes"
    except (EOFError, NotImplementedError):
        return False


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None


def _upload(notebook: Path, data: bytes) -> dict[str, Any]:
    about = _read_json(notebook.parent / COURSE_FILE)
    paths = {name: notebook.parent / name for name in _companions(notebook, about)}
    if len(data) + sum(path.stat().st_size for path in paths.values()) > MAX_UPLOAD_BYTES:
        raise Refusal(f"{TOO_LARGE} It has {', '.join([notebook.name, *paths])}.")
    files = {**{name: _read(path) for name, path in paths.items()}, notebook.name: data}
    encoded = {name: base64.b64encode(content).decode() for name, content in files.items()}
    return {"assignment": about.get("assignment", ""), "files": encoded}


def _companions(notebook: Path, about: dict[str, Any]) -> list[str]:
    """The files that are the student's to write, and those of their own that the code names."""
    folder, found = notebook.parent, []
    seen = {*about.get("given", ()), f"{_NAME}.py"}
    text = "\n".join(_text_of(cell) for cell in _cells_in(notebook))
    waiting = [*about.get("editable", ()), *_files_named_in(text, folder)]
    # A browser may have numbered one. The server says which copy counts.
    for lost in [Path(name) for name in about.get("editable", ()) if not (folder / name).exists()]:
        waiting += (path.name for path in folder.glob(f"{lost.stem}[ (-]*{lost.suffix}"))
    for name in waiting:
        is_plain = "/." not in f"/{name}" and not name.endswith(".ipynb")
        if is_plain and name not in seen and os.path.isfile(folder / name):  # noqa: PTH113
            seen.add(name)
            found.append(name)
            if name.endswith(".py"):
                waiting += _files_named_in(_read(folder / name).decode(errors="replace"), folder)
    return found


def _files_named_in(code: str, folder: Path) -> Iterator[str]:
    yield from re.findall(r"""["'(](?:\./)?(\w[\w ./-]{0,150}\.\w+)["')]""", code)
    for line in re.findall(r"^[ \t]*(?:from|import|%run) (.*)", code, re.MULTILINE):
        for module in re.findall(r"(?<![\w.])\w{1,60}", line.partition(" import ")[0]):
            yield f"{module}.py"
            yield from (
                path.relative_to(folder).as_posix() for path in folder.glob(f"{module}/**/*.py")
            )


def _cells_in(notebook: Path) -> list[dict[str, Any]]:
    cells = _read_json(notebook).get("cells")
    return [cell for cell in cells if isinstance(cell, dict)] if isinstance(cells, list) else []


def _text_of(cell: dict[str, Any]) -> str:
    return "".join(map(str, cell.get("source") or "")).replace("\r\n", "\n").strip()


# In a notebook.


def check(exercise: str = "", *, notebook: str = "") -> None:
    """Shows what the hidden checks make of one exercise, or of "all". It changes no mark."""

    def send(account: Account, path: Path) -> dict[str, Any]:
        chosen = str(exercise) or _exercise_above(path)
        return send_check(account, path, "" if chosen == "all" else chosen)

    _in_notebook(send, notebook)


def submit(*, notebook: str = "") -> None:
    """Hands in the notebook, and shows the receipt."""
    _in_notebook(lambda account, path: send_hand_in(account, path, ask_student), notebook)


def sign_in() -> None:
    """Asks for your personal link again, as on a computer that someone else has used."""
    if not _is_being_graded():
        try:
            print(f"Signed in as {_ask_for_link().ask('me')['student']}.")
        except Refusal as refusal:
            print(refusal, file=sys.stderr)


def _in_notebook(send: Callable[[Account, Path], dict[str, Any]], named: str) -> None:
    if _is_being_graded():
        return
    from IPython.display import display

    try:
        path, remark = _saved_notebook(named)
        try:
            answer = send(known_account(path) or _ask_for_link(), path)
        except Refusal as refusal:
            if refusal.status != 401 or "HELDOUT_URL" in os.environ:
                raise
            print(refusal, file=sys.stderr)
            answer = send(_ask_for_link(), path)
    except Refusal as refusal:
        print(refusal, file=sys.stderr)
        return
    display({"text/plain": answer["text"], "text/html": answer["html"]}, raw=True)
    if remark:
        print(remark)


def _is_being_graded() -> bool:
    return "NBGRADER_EXECUTION" in os.environ


def _ask_for_link() -> Account:
    """What is typed at this prompt is not kept in the notebook."""
    try:
        return remember(getpass.getpass("Paste your personal link, and press Enter: "))
    except (EOFError, NotImplementedError):
        raise Refusal("Run this cell by hand once, to give your personal link.") from None


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


class _Runs:
    """What has run in this kernel, to tell whether the saved notebook is older."""

    # When a cell last began, at the latest, and how much of the history is known to be saved.
    last = time.time()
    saved = 0

    @classmethod
    def note(cls, cell: Any) -> None:
        if not _is_ours(cell.raw_cell):
            cls.last = time.time()

    @classmethod
    def are_in(cls, path: Path) -> bool:
        history = _shell().history_manager.input_hist_raw
        texts = {"", *map(_text_of, _cells_in(path))}
        unsaved = [t for t in history[cls.saved :] if t.strip() not in texts and not _is_ours(t)]
        return not unsaved or path.stat().st_mtime > cls.last


def _is_ours(code: str) -> bool:
    return all(_NAME in line for line in code.splitlines() if line.strip())


def _saved_notebook(named: str) -> tuple[Path, str]:
    """The file that holds what the student has run, and what to say of how old it is."""
    if not _shell():
        raise Refusal(f"Outside a notebook, run: python {_NAME}.py check NOTEBOOK")
    told = _shell().user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    folders = [Path(named or told).parent.resolve(), Path(__file__).resolve().parent]
    candidates = list(dict.fromkeys(path for one in folders for path in one.glob("*.ipynb")))
    just_saved = _press_save(candidates) if "JPY_SESSION_NAME" in os.environ else None
    guesses = [just_saved] if just_saved and not named else [Path(named or told)]
    guesses = [path for path in guesses if path.is_file()] or ([] if named else candidates)
    if len(guesses) != 1:
        raise Refusal(
            'The notebook\'s file was not found. Name it, as in check(notebook="work.ipynb"). '
            "In Colab, download the notebook and drop it on the course's page."
        )
    path, remark = guesses[0].resolve(), ""
    if path != just_saved:
        if not _Runs.are_in(path):
            raise Refusal(
                f"You have run code that is not in {path.name} as it was last saved, so nothing "
                "was sent. Save the notebook, then run this cell again."
            )
        minutes = (time.time() - path.stat().st_mtime) // 60
        age = f"{minutes:.0f} min ago" if minutes > 0 else "just now"
        remark = f"That is {path.name} as it was last saved, {age}."
    _Runs.saved = len(_shell().history_manager.input_hist_raw)
    return path, remark


def _press_save(candidates: list[Path]) -> Path | None:
    """Gives the file that was then written with this very cell in it."""
    from IPython.display import display

    def stamp(path: Path) -> object:
        return path.exists() and path.stat().st_mtime_ns

    before = {path: stamp(path) for path in candidates}
    output = display({"application/javascript": _PRESS_SAVE}, raw=True, display_id=True)
    deadline = time.monotonic() + _SAVE_SECONDS
    try:
        while time.monotonic() < deadline:
            time.sleep(0.02)
            for path in candidates:
                if stamp(path) != before[path] and _places_of_this_cell(_cells_in(path)):
                    return path
        return None
    finally:
        output.update({"text/html": ""}, raw=True)


def _places_of_this_cell(cells: list[dict[str, Any]]) -> list[int]:
    """By its id where the editor tells that, and otherwise by its text."""
    request = getattr(_shell(), "parent_header", None) or {}
    cell_id, code = (
        request.get("metadata", {}).get("cellId"),
        request.get("content", {}).get("code"),
    )
    by_text = [at for at, cell in enumerate(cells) if _text_of(cell) == str(code).strip()]
    return [at for at in by_text if cells[at].get("id") == cell_id] or by_text


def _exercise_above(path: Path) -> str:
    cells = _cells_in(path)
    if len(places := _places_of_this_cell(cells)) != 1:
        raise Refusal('Save the notebook first, or name the exercise, as in check("ex01").')
    for cell in reversed(cells[: places[0] + 1]):
        marks = cell.get("metadata", {}).get("nbgrader", {})
        if marks.get("grade") or marks.get("solution"):
            return str(marks["grade_id"])
    return "all"


# In a terminal.


def run(
    command: str, notebook: Path, link: str | None, exercise: str | None = None, late: bool = False
) -> int:
    """Prints the answer, and gives the exit code."""
    account = remember(link) if link else known_account(notebook)
    if account is None:
        raise Refusal('Give your personal link once, with --link "LINK".')
    if command == "check":
        answer = send_check(account, notebook, exercise or "")
    else:
        answer = send_hand_in(account, notebook, (lambda _: True) if late else ask_student)
    print(answer["text"])
    return 0 if answer["is_well"] else 1


def main() -> int | str:
    import argparse

    parser = argparse.ArgumentParser(description="Check a notebook, or hand it in.")
    parser.add_argument("command", choices=["check", "submit"])
    parser.add_argument("notebook", type=Path)
    parser.add_argument("--link", help="your personal link, which is then remembered")
    parser.add_argument("--exercise", metavar="ID", help="check only this one")
    parser.add_argument("--late", action="store_true", help="replace earlier work, though late")
    try:
        return run(**vars(parser.parse_args()))
    except Refusal as refusal:
        return str(refusal)


if __name__ == "__main__":
    sys.exit(main())
elif _shell():
    _shell().events.register("pre_run_cell", _Runs.note)
