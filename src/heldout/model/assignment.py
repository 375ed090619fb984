"""What grading starts from: an assignment and a submission, as values with no paths to open."""

from typing import Any

from msgspec import Struct

Json = dict[str, Any]
# Keyed by relative path, with forward slashes.
Files = dict[str, bytes]

SKIP_TAG = "skip-execution"


class Limits(Struct, frozen=True):
    """Seconds leave out the time spent waiting for a core, so a busy machine fails nobody."""

    cell_seconds: float = 30
    call_seconds: float = 20
    submission_seconds: float = 900
    memory_mb: int = 2048
    scratch_mb: int = 512
    processes: int = 64


class Sandbox(Struct, frozen=True):
    confined: bool = True
    # Absolute paths that stay unreadable even inside a readable tree such as /usr.
    private: tuple[str, ...] = ()
    # Absolute folders that students' code may also read, such as shared data sets.
    readable: tuple[str, ...] = ()


class SourceCell(Struct, frozen=True):
    """A cell of the instructor's notebook."""

    cell_type: str
    # With solutions and hidden tests: never sent to a student's process, unless it is a test cell.
    source: str
    # As students received it.
    released: str
    id: str = ""
    grade_id: str = ""
    is_graded: bool = False
    is_solution: bool = False
    is_locked: bool = False
    is_task: bool = False
    # Whether its solution only types values in, as `capital = "b"` does.
    is_choice: bool = False
    points: float = 0
    # The released cell's metadata.
    metadata: Json = {}
    attachments: Json = {}
    # Its own time limit, where the course sets one for each cell.
    seconds: float | None = None

    @property
    def is_test(self) -> bool:
        """Whether it is marked automatically."""
        return self.is_graded and not self.is_solution

    @property
    def is_manual(self) -> bool:
        """Whether a person marks it."""
        return self.is_task or (self.is_graded and self.is_solution)

    @property
    def is_fixed(self) -> bool:
        """Whether the instructor's text is used, whatever the student made of it."""
        return not self.is_solution and (self.is_locked or self.is_graded or self.is_task)

    @property
    def is_optional(self) -> bool:
        return SKIP_TAG in self.metadata.get("tags", ())

    @property
    def is_meant_to_fail(self) -> bool:
        return "raises-exception" in self.metadata.get("tags", ())


class ModuleAnswer(Struct, frozen=True):
    """A definition that students write in a module beside the notebook."""

    path: str
    # A top-level name, or `Class.method`.
    name: str
    # The grade_id of the test cell that it is an answer to.
    test: str
    # It, as though it were an answer cell.
    cell: SourceCell


class SourceNotebook(Struct, frozen=True):
    # The file name without `.ipynb`.
    name: str
    cells: tuple[SourceCell, ...]
    metadata: Json = {}
    module_answers: tuple[ModuleAnswer, ...] = ()

    @property
    def answers(self) -> list[SourceCell]:
        """Those in code."""
        cells = (cell for cell in self.cells if cell.is_solution and cell.cell_type == "code")
        return [*cells, *(answer.cell for answer in self.module_answers)]


class Assignment(Struct, frozen=True):
    name: str
    notebooks: tuple[SourceNotebook, ...]
    # The other files of source/<name>/.
    files: Files = {}
    # Those of `files` that a student's own copy replaces (nbgrader's `exclude_overwriting`).
    editable_files: tuple[str, ...] = ()
    # Relative to graders/: all of `<name>/`, and a shared `conftest.py`.
    graders: Files = {}
    limits: Limits = Limits()
    sandbox: Sandbox = Sandbox()
    # Whether a slip is charged once, and not again in each exercise that builds on it.
    follow_through: bool = True
    # A folder that students cannot read, where what is worked out is kept from run to run.
    cache: str = ""
    # The modules that students edit, with their solutions. `files` has them as stubs.
    solved_modules: Files = {}

    @property
    def cells(self) -> list[SourceCell]:
        return [cell for notebook in self.notebooks for cell in notebook.cells]

    @property
    def code(self) -> list[str]:
        return [cell.source for cell in self.cells if cell.cell_type == "code"]

    @property
    def test_ids(self) -> list[str]:
        return [cell.grade_id for cell in self.cells if cell.is_test]

    @property
    def students_files(self) -> list[str]:
        """Those of `files` that are theirs to write and hand in."""
        return [*self.editable_files, *self.solved_modules]


class Submission(Struct, frozen=True):
    student: str
    # Regular files only.
    files: Files
    # What was passed over while reading the folder (a link, say), worded for the student.
    notes: tuple[str, ...] = ()
    # The grade ids to judge, if not all. The result then need hold no other exercise.
    only: tuple[str, ...] = ()
