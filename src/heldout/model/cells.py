"""A notebook on its way through grading: repaired, then executed."""

from msgspec import Struct

from heldout.model.assignment import Files, Json, SourceCell


class Cell(Struct):
    cell_type: str
    # What runs. For a test cell that is the instructor's text, hidden tests included.
    source: str
    # The instructor's cell that this is, or None for one that the student added.
    origin: SourceCell | None = None
    # Shown but not run: an optional cell, or a stub that would replace the student's answer.
    skip: bool = False
    attachments: Json = {}
    # In nbformat's form, with multi-line text joined into one string.
    outputs: list[Json] = []
    execution_count: int | None = None
    # For a cell that the student added, the grade_ids of the answers that it is part of.
    part_of: tuple[str, ...] = ()
    # A definition from a module, which runs there and not as a cell.
    is_in_module: bool = False

    @property
    def grade_id(self) -> str:
        return self.origin.grade_id if self.origin else ""

    @property
    def is_test(self) -> bool:
        return self.origin is not None and self.origin.is_test

    @property
    def errors(self) -> list[Json]:
        return [output for output in self.outputs if output["output_type"] == "error"]

    @property
    def unexpected_errors(self) -> list[Json]:
        return [] if self.origin and self.origin.is_meant_to_fail else self.errors

    @property
    def runs(self) -> bool:
        is_code = self.cell_type == "code" and bool(self.source.strip())
        return is_code and not (self.skip or self.is_in_module)


class Repaired(Struct):
    """A submitted notebook in which each of the source's graded and locked cells stands once."""

    cells: list[Cell]
    # Worded for the student.
    repairs: list[str] = []
    # The submitted file that it came from, relative to the submission's folder. It is empty
    # for a notebook that was left out of a submission of several, and then every cell is skipped.
    path: str = ""
    # What the scratch folder holds when it runs.
    files: Files = {}
