"""In the worker: an IPython shell that acts as a notebook's kernel does, but forgives more."""

import ast
import contextlib
import linecache
import os
import shutil
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from heldout.model.text import shorten
from heldout.notebooks.code import is_definition
from heldout.sandbox.child.outputs import Outputs, OutputStream, sendable
from heldout.sandbox.protocol import CellResult, Display, Error, Output, RunCell

T = TypeVar("T")

_SKIPPED_MAGICS = ("pip", "conda", "mamba", "uv", "autosave", "clear")
_MAX_FRAMES = 12

outputs = Outputs()


class Publisher(DisplayPublisher):
    def publish(self, data: Any, metadata: Any = None, *_: Any, **options: Any) -> None:
        name = (options.get("transient") or {}).get("display_id", "")
        if options.get("update"):
            outputs.update(name, data)
        else:
            outputs.show(Display, data, metadata, name)

    def clear_output(self, wait: bool = False) -> None:
        if wait:
            outputs.clear_on_next = True
        else:
            outputs.clear()


class ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        outputs.show(CellResult, format_dict, md_dict)


class Shell(InteractiveShell):
    # pandas and others look for this to tell a notebook from a terminal.
    kernel = None
    # Only while the next `run_ast_nodes` is that of the cell itself, not of a magic inside it.
    _cell: RunCell | None = None
    _hides_errors = _is_out_of_memory = False
    _shows = True
    announce: Callable[[int], None]
    folder: Path

    @classmethod
    def start(cls) -> "Shell":
        config = Config({"HistoryManager": {"enabled": False}})
        shell = cls.instance(
            config=config, display_pub_class=Publisher, displayhook_class=ResultHook
        )
        formatter: Any = shell.display_formatter
        formatter.active_types = formatter.format_types
        for name in _SKIPPED_MAGICS:
            shell.register_magic_function(_skipped_magic, magic_name=name)
        return shell

    def execute(self, cell: RunCell) -> list[Output]:
        def has_failed(shown: list[Output]) -> bool:
            return any(isinstance(output, Error) for output in shown)

        return self.in_either_folder(lambda: self._execute(cell), has_failed)

    def _execute(self, cell: RunCell) -> list[Output]:
        sys.stdout, sys.stderr = _STDOUT, _STDERR
        if cell.shows != self._shows:
            formatter: Any = self.display_formatter
            formatter.active_types = formatter.format_types if cell.shows else ["text/plain"]
            self._shows = cell.shows
        self._cell, self.execution_count = cell, cell.count
        self.run_cell(cell.source, store_history=True)
        self._cell = None
        return outputs.take()

    def in_either_folder(self, attempt: Callable[[], T], has_failed: Callable[[T], bool]) -> T:
        """What fails after a `%cd` is tried once more where the assignment's files are."""
        first = attempt()
        if not has_failed(first):
            return first
        try:
            chosen = Path.cwd()
        except OSError:  # It has been removed.
            chosen = None
        if chosen == self.folder:
            return first
        os.chdir(self.folder)
        second = attempt()
        # Later cells may rely on the chosen folder.
        with contextlib.suppress(OSError):
            os.chdir(chosen or self.folder)
        return first if has_failed(second) else second

    async def run_ast_nodes(  # type: ignore[override]
        self,
        nodelist: list[ast.stmt],
        cell_name: str,
        interactivity: str = "last_expr",
        **rest: Any,
    ) -> bool:
        """Runs one statement at a time, so that definitions below a failed one take effect."""
        cell, self._cell = self._cell, None
        if cell is None:
            return bool(await super().run_ast_nodes(nodelist, cell_name, interactivity, **rest))
        # A fault past the last statement, as in drawing a figure, leaves only the definitions.
        if failed := len(nodelist) in cell.faults:
            outputs.add(Error.of(*cell.faults[len(nodelist)]))
        for position, node in enumerate(nodelist):
            if position in cell.faults:
                frame = self._frame(cell_name, node.lineno, "<module>")
                outputs.add(Error.of(*cell.faults[position], frame))
                failed = True
                continue
            is_lost = failed and not _runs_after_failure(node, cell, position)
            if is_lost or self._would_undo_answer(node):
                continue
            self.announce(position)
            shown = interactivity if node is nodelist[-1] or interactivity == "all" else "none"
            # Errors below the first mostly follow from it, and the student never saw them.
            self._hides_errors = failed
            failed |= bool(await super().run_ast_nodes([node], cell_name, shown, **rest))
            self._hides_errors = False
            if self._is_out_of_memory:
                return True
        self.announce(len(nodelist))
        return failed

    def _would_undo_answer(self, node: ast.stmt) -> bool:
        """Whether this is an untouched stub of a function that the notebook already has."""
        if not isinstance(node, ast.FunctionDef):
            return False
        body = node.body[1:] if ast.get_docstring(node) else node.body
        return (
            len(body) == 1
            and isinstance(body[0], ast.Raise)
            and ast.unparse(body[0]).startswith("raise NotImplementedError")
            and getattr(self.user_ns.get(node.name), "__module__", None) == "__main__"
        )

    def describe_error(self, error: BaseException) -> Error:
        """The error with the frames of the notebook's own code."""
        places = [
            (frame.f_code.co_filename, line, frame.f_code.co_name)
            for frame, line in traceback.walk_tb(error.__traceback__)
        ]
        try:
            text = str(error)
        except Exception:
            text = ""
        if isinstance(error, SyntaxError):
            latest = next(reversed(self._cell_numbers), "")
            in_cell = error.filename in self._cell_numbers
            if in_cell or (self._cell and not self._is_beside(str(error.filename))):
                places.append((str(error.filename) if in_cell else latest, error.lineno or 1, ""))
                text = f"{error.msg} (line {error.lineno})"
            elif self._is_beside(str(error.filename)):
                places.append((str(error.filename), error.lineno or 1, ""))
        own = [
            place for place in places if place[0] in self._cell_numbers or self._is_beside(place[0])
        ]
        frames = [self._frame(*place) for place in list(dict.fromkeys(own))[-_MAX_FRAMES:]]
        # From Python 3.13, an unclosed bracket raises a private subclass of SyntaxError.
        name = next(kind.__name__ for kind in type(error).__mro__ if kind.__name__[:1] != "_")
        return Error.of(name, sendable(shorten(text, 2000)), *frames)

    @property
    def _cell_numbers(self) -> dict[str, int]:
        numbers: dict[str, int] = self.compile._filename_map
        return numbers

    def _frame(self, filename: str, line: int, function: str) -> str:
        code = sendable(shorten(linecache.getline(filename, line).strip(), 300))
        number = self._cell_numbers.get(filename)
        place = sendable(Path(filename).name) if number is None else f"Cell In[{number}]"
        return f"{place}, line {line}, in {function or '<module>'}\n    {code}"

    def _is_beside(self, filename: str) -> bool:
        return filename.endswith(".py") and Path(filename).is_relative_to(self.folder)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        error = (exc_tuple or sys.exc_info())[1]
        self._is_out_of_memory |= isinstance(error, MemoryError)
        if error is not None and (self._is_out_of_memory or not self._hides_errors):
            outputs.read_raw()
            outputs.add(self.describe_error(error))

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def ask_exit(self) -> None:
        raise SystemExit

    def system(self, cmd: str) -> None:
        # IPython's own needs a terminal device, which a worker may not open.
        command = self.var_expand(cmd, depth=1)
        done = subprocess.run(command, shell=True, executable=shutil.which("bash"), check=False)
        self.user_ns["_exit_code"] = done.returncode
        outputs.read_raw()

    def enable_gui(self, gui: object = None) -> None:
        pass

    def enable_matplotlib(self, gui: object = None) -> Any:
        # The inline backend sets itself up on import, and no other can work without a screen.
        import matplotlib.pyplot

        matplotlib.pyplot.get_backend()
        return "inline", "inline"

    def _tee(self, channel: str) -> Any:
        # IPython would keep all that is printed, without limit.
        return contextlib.nullcontext()

    def _format_exception_for_storage(self, *_: Any, **__: Any) -> dict[str, Any]:
        # Only its history needs this, and it takes longer than most cells.
        return {}


def _runs_after_failure(node: ast.stmt, cell: RunCell, position: int) -> bool:
    if cell.is_test or not is_definition(node):
        return False
    # Otherwise each further use of a looping function would take the cell's whole time again.
    is_assignment = isinstance(node, ast.Assign | ast.AnnAssign)
    is_risky = is_assignment and any(isinstance(part, ast.Call) for part in ast.walk(node))
    faults_above = sum(fault < position for fault in cell.faults)
    return not is_risky or faults_above < 2


def _skipped_magic(line: str) -> None:
    print("This command is skipped during grading.")


_STDOUT, _STDERR = OutputStream(outputs, "stdout"), OutputStream(outputs, "stderr")
