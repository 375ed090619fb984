"""Proving an assignment's graders right."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

from heldout.grading.grader import Grader
from heldout.grading.marker import Marker
from heldout.grading.markers import place_of
from heldout.grading.suite import Run
from heldout.grading.variants import Variant
from heldout.model.assignment import SourceNotebook
from heldout.model.cells import Cell
from heldout.model.results import Exercise, Outcome
from heldout.model.text import count, number
from heldout.notebooks.submission import blank_cells, solution_cells
from heldout.sandbox.protocol import Define, Ran
from heldout.sandbox.supervisor import Fault
from heldout.values.describe import describe

# Exercises, each as its notebook and its grade_id.
Places = list[tuple[SourceNotebook, str]]


@dataclass(frozen=True)
class Finding:
    holds: bool
    text: str
    # It is allowed, but often an oversight.
    is_note: bool = False


def prove(grader: Grader) -> Iterator[Finding]:
    # For each name, the exercises whose graders use it.
    users: dict[str, Places] = {}
    is_sound = True
    for notebook in grader.assignment.notebooks:
        runs = _solution_runs(grader, grader.marker, notebook)
        findings = list(_prove_notebook(grader, notebook, runs))
        is_sound &= all(finding.holds for finding in findings)
        yield from findings
        for grade_id, own in runs.items():
            for name in {step.root for run in own for step in run.steps}:
                users.setdefault(name, []).append((notebook, grade_id))
    # While the solution fails, every mistake would seem caught and every alternative refused.
    if grader.marker and is_sound:
        yield from _prove_variants(grader, grader.marker, users)


def _prove_variants(grader: Grader, marker: Marker, users: dict[str, Places]) -> Iterator[Finding]:
    for name in dict.fromkeys(variant.of for variant in marker.variants):
        places = users.get(name, [])
        # All of one answer's variants run first, since each mistake is compared with the others.
        runs = {
            variant: [marker.run_variant(*place, variant) for place in places]
            for variant in marker.variants
            if variant.of == name
        }
        for variant, own in runs.items():
            yield _prove_variant(grader, marker, variant, places, own)


def _solution_runs(
    grader: Grader, marker: Marker | None, notebook: SourceNotebook
) -> dict[str, list[Run]]:
    return {
        grade_id: marker.run(notebook, grade_id, grader.bench.solution(notebook, grade_id))
        for name, grade_id in (marker.suite.items if marker else ())
        if marker and name == notebook.name
    }


def _prove_notebook(
    grader: Grader, notebook: SourceNotebook, runs: dict[str, list[Run]]
) -> Iterator[Finding]:
    file, files = f"{notebook.name}.ipynb", grader.assignment.files
    failed = [run for own in runs.values() for run in own if not run.passed]
    for run in failed:
        yield Finding(False, f"The solution does not pass {place_of(run.item)}.\n{run.detail}")
    if failed:
        return
    cells = solution_cells(notebook)
    first = [e for e in grader.grade_cells(notebook, cells, files) if not e.manual]
    problems = [*_errors_in(file, cells), *_shortfalls(file, first)]
    yield from problems
    if not problems:
        points = number(sum(exercise.points for exercise in first))
        yield Finding(True, f"The solution of {file} earns all {points} automatic points.")
        yield _prove_repeatable(grader, notebook, runs)

    for cell in notebook.cells if grader.marker else ():
        is_open = cell.is_test and cell.points and cell.source.strip() == cell.released.strip()
        if is_open and cell.grade_id not in runs:
            text = "has no grader and no hidden tests: whoever passes its visible checks earns it."
            yield Finding(True, f"{cell.grade_id} {text}", is_note=True)

    blank = grader.grade_cells(notebook, blank_cells(notebook), files)
    for exercise in (earners := [exercise for exercise in blank if exercise.score]):
        passed = "; ".join(c.title for c in exercise.checks if c.outcome is Outcome.PASSED)
        yield Finding(
            False,
            f"The blank {file} earns {number(exercise.score or 0)} in {exercise.grade_id}. "
            f"Make these checks need the student's answer: {passed}",
        )
    if not earners:
        yield Finding(True, f"The blank {file} earns 0.")


def _errors_in(file: str, cells: list[Cell]) -> Iterator[Finding]:
    for position, cell in enumerate(cells, 1):
        is_expected = cell.origin and "raises-exception" in cell.origin.metadata.get("tags", ())
        name = (cell.origin and cell.origin.grade_id) or position
        for output in cell.outputs:
            if output["output_type"] == "error" and not is_expected:
                traceback = "\n".join(output["traceback"])
                yield Finding(False, f"The solution fails in cell {name} of {file}.\n{traceback}")


def _shortfalls(file: str, exercises: list[Exercise]) -> Iterator[Finding]:
    for exercise in exercises:
        if exercise.score != exercise.points:
            reasons = "\n".join(check.message for check in exercise.checks if check.message)
            earned = f"{number(exercise.score or 0)} of {number(exercise.points)}"
            text = f"The solution of {file} earns {earned} in {exercise.grade_id}.\n{reasons}"
            yield Finding(False, text)


def _prove_repeatable(
    grader: Grader, notebook: SourceNotebook, first: dict[str, list[Run]]
) -> Finding:
    """Everything runs afresh: the graders with their fixtures, or else the whole notebook."""
    if grader.marker:
        with closing(Marker(grader.assignment, grader.bench, grader.launcher.folder)) as marker:
            second = _solution_runs(grader, marker, notebook)
        for grade_id, runs in first.items():
            for run, again in zip(runs, second[grade_id], strict=False):
                if not again.passed or _calls(run) != _calls(again):
                    return Finding(
                        False,
                        f"Two runs of {place_of(run.item)} differ in their inputs or outcome. "
                        "Seed whatever is random in it and in its fixtures.",
                    )
    tests = {cell.grade_id for cell in notebook.cells if cell.is_test}
    if tests - first.keys():
        exercises = grader.grade_cells(notebook, solution_cells(notebook), grader.assignment.files)
        for exercise in exercises:
            if not exercise.manual and exercise.score != exercise.points:
                advice = "Seed whatever is random in it."
                return Finding(False, f"Two runs of {exercise.grade_id} differ. {advice}")
    return Finding(True, f"Two runs of {notebook.name}.ipynb agree.")


def _calls(run: Run) -> list[str]:
    return [re.sub("0x[0-9a-f]+", "", describe(step.arguments, 2000)) for step in run.steps]


def _prove_variant(
    grader: Grader, marker: Marker, variant: Variant, exercises: Places, runs: list[list[Run]]
) -> Finding:
    if not exercises:
        return Finding(False, f"{variant.place} replaces {variant.of}, which no grader uses.")
    failed = [run for own in runs for run in own if not run.passed]
    label = f"{exercises[0][1]} {variant.of}: {variant.name}"
    if not variant.is_mistake:
        if failed:
            text = (
                f"Too strict: {place_of(failed[0].item)} refuses the alternative {variant.place}."
            )
            return Finding(False, f"{text}\n{failed[0].detail}")
        for notebook, grade_id in exercises:
            if _fails_visible_check(grader, notebook, grade_id, variant):
                text = f"Too strict: the cell {grade_id} refuses the alternative {variant.place}."
                return Finding(False, text)
        return Finding(True, f"{label} earns full marks.")
    if not failed:
        advice = "Add an input on which it goes wrong."
        return Finding(False, f"Too lax: the mistake {variant.place} earns full marks. {advice}")
    if broken := next((r for r in failed if "raised NameError" in r.check.message), None):
        return Finding(False, f"The mistake {variant.place} does not run.\n{broken.detail}")
    alike = [
        m
        for place, own in zip(exercises, runs, strict=True)
        for m in marker.mistakes_like(*place, own)
    ]
    if variant not in alike:
        advice = "Its results must be plain values of under 1 MB, and it must count as attempted."
        return Finding(False, f"The mistake {variant.place} does not get its hint. {advice}")
    if twin := next((other for other in alike if other != variant), None):
        return Finding(
            False,
            f"The mistake {variant.place} also gets the hint of {twin.name}: they give the same "
            "results. Add an input that tells them apart, or merge them.",
        )
    names = list(dict.fromkeys(run.item.name.partition("[")[0] for run in failed))
    more = f" and {count(len(names) - 3, 'other')}" if len(names) > 3 else ""
    return Finding(True, f"{label} is caught by {', '.join(names[:3])}{more}.")


def _fails_visible_check(
    grader: Grader, notebook: SourceNotebook, grade_id: str, variant: Variant
) -> bool:
    check = Define(next(cell.released for cell in notebook.cells if cell.grade_id == grade_id))

    def passes(prelude: str) -> bool:
        side = grader.bench.solution(notebook, grade_id, prelude)
        try:
            return isinstance(side.runtime.ask(side.session, check), Ran)
        except Fault:
            return False

    # The check runs after the whole notebook here, which may be too late even for the solution.
    return not passes(variant.code) and passes("")
