"""Proving an assignment's graders right."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from heldout.grading.alternatives import Places, Takeover, at_risk, later_loss, origin_of
from heldout.grading.exercise_grader import ExerciseGrader
from heldout.grading.grader import Grader, refusal_in
from heldout.grading.hints import Behaviour
from heldout.grading.judge import Judge
from heldout.grading.markers import place_of
from heldout.grading.suite import Run
from heldout.grading.variants import Variant
from heldout.grading.work import REFERENCE_SEED, Work
from heldout.model.assignment import SourceNotebook
from heldout.model.cells import Cell
from heldout.model.results import Exercise, Outcome
from heldout.model.text import count, number
from heldout.notebooks.scoring import score_cells
from heldout.notebooks.submission import prepare_blank
from heldout.sandbox.protocol import Define, Ran
from heldout.sandbox.supervisor import Fault
from heldout.values.describe import describe

_OTHER_SEEDS = range(REFERENCE_SEED + 1, REFERENCE_SEED + 6)
_SEED_IT = (
    "depends on random numbers that nothing seeds, so a right answer that draws them in another "
    "order would lose marks. Have the answer take a seed, or accept any likely result."
)

# By grade_id.
Runs = dict[str, list[Run]]
Names = dict[str, list[str]]


@dataclass(frozen=True)
class Evidence:
    holds: bool
    text: str
    # It is allowed, but often an oversight.
    is_note: bool = False


def prove(grader: Grader, only: str | None = None) -> Iterator[Evidence]:
    """What has held before, of the same code under the same graders, is not tried again."""
    # For each name, the exercises whose graders use it.
    users: dict[str, Places] = {}
    is_sound = True
    for notebook in grader.assignment.notebooks:
        if only and all(cell.grade_id != only for cell in notebook.cells):
            continue
        findings, names = (
            _prove_exercise(grader, notebook, only) if only else _prove_notebook(grader, notebook)
        )
        is_sound &= all(finding.holds for finding in findings)
        yield from findings
        for grade_id, used in names.items():
            for name in used:
                users.setdefault(name, []).append((notebook, grade_id))
    # While the solution fails, every mistake would seem caught and every alternative refused.
    if grader.graders and is_sound:
        yield from _prove_variants(grader, grader.graders, users, is_whole=not only)


def _prove_exercise(
    grader: Grader, notebook: SourceNotebook, only: str
) -> tuple[list[Evidence], Names]:
    """The notebook runs as far as its test cell."""
    runs = _run_graders(
        grader.graders, notebook, grader.solution, {only} & {*grader.graded_ids(notebook)}
    )
    runtime = grader.solution.runtime(notebook)
    runtime.execute(only)
    plain = [e for e in score_cells(notebook, runtime.cells) if e.grade_id == only and not runs]
    findings = _prove_solution(grader, notebook, runs, plain, runtime.cells, only)
    return list(findings), _names_in(runs)


def _names_in(runs: Runs) -> Names:
    return {
        grade_id: list(dict.fromkeys(step.root for run in own for step in run.steps))
        for grade_id, own in runs.items()
    }


def _prove_notebook(grader: Grader, notebook: SourceNotebook) -> tuple[list[Evidence], Names]:
    """Also gives the names that each exercise's graders use."""
    keys = grader.graders.keys_in(notebook) if grader.graders else {}
    slot, key = (
        ("proof", notebook.name),
        [list(keys), [cell.points for cell in notebook.cells if cell.is_test]],
    )
    proved: dict[str, tuple[str, list[str]]] | None = grader.cache.get(slot, key)
    known = {
        grade_id: names
        for grade_id, (own, names) in (proved or {}).items()
        if own == keys[grade_id]
    }
    chosen = [grade_id for grade_id in keys if grade_id not in known]
    if proved is None:
        # Every cell runs, and drawing a figure can fail too.
        with Work.solved(grader.launcher, grader.assignment, shows=True) as work:
            runs = _run_graders(grader.graders, notebook, work, chosen)
            plain, cells = _plain_tests(notebook, work, runs), work.runtime(notebook).cells
    else:
        runs, plain, cells = _run_graders(grader.graders, notebook, grader.solution, chosen), [], []
    findings = list(_prove_solution(grader, notebook, runs, plain, cells))
    known |= _names_in(runs)
    if all(finding.holds for finding in findings):
        grader.cache.put(
            slot, {grade_id: (keys[grade_id], known[grade_id]) for grade_id in keys}, key
        )
    return findings, {grade_id: known[grade_id] for grade_id in keys}


def _run_graders(
    graders: ExerciseGrader | None, notebook: SourceNotebook, work: Work, chosen: Iterable[str]
) -> Runs:
    if graders is None:
        return {}
    return {
        grade_id: graders.run(notebook, grade_id, work.as_student(notebook, grade_id))
        for grade_id in chosen
    }


def _plain_tests(notebook: SourceNotebook, work: Work, runs: Runs) -> list[Exercise]:
    """The exercises that have no graders, as their test cells mark them."""
    runtime = work.runtime(notebook)
    runtime.execute()
    exercises = score_cells(notebook, runtime.cells)
    return [e for e in exercises if not e.manual and e.grade_id not in runs]


def _prove_solution(
    grader: Grader,
    notebook: SourceNotebook,
    runs: Runs,
    plain: list[Exercise],
    cells: list[Cell],
    only: str | None = None,
) -> Iterator[Evidence]:
    file = f"{notebook.name}.ipynb"
    errors = list(_errors_in(file, cells))
    if failures := list(_failures(grader, notebook, runs)):
        yield from (*failures, *errors)
        return
    yield from (problems := [*errors, *_shortfalls(file, plain)])
    tests = [cell for cell in notebook.cells if cell.is_test and only in (None, cell.grade_id)]
    if not problems:
        points = number(sum(cell.points for cell in tests))
        yield Evidence(True, f"The solution of {only or file} earns all {points} automatic points.")
        yield _prove_repeatable(grader, notebook, runs, [exercise.grade_id for exercise in plain])

    for cell in tests if grader.graders else ():
        is_open = cell.points and cell.source.strip() == cell.released.strip()
        if is_open and cell.grade_id not in grader.graded_ids(notebook):
            text = "has no grader and no hidden tests: whoever passes its visible checks earns it."
            yield Evidence(True, f"{cell.grade_id} {text}", is_note=True)
    yield from _prove_blank(grader, notebook, {*runs, *(one.grade_id for one in plain)})


def _failures(grader: Grader, notebook: SourceNotebook, runs: Runs) -> Iterator[Evidence]:
    if all(run.passed for own in runs.values() for run in own):
        return
    with grader.solved(REFERENCE_SEED) as twin:
        with_same_draws = _run_graders(grader.graders, notebook, twin, runs)
    for grade_id, own in runs.items():
        for run, again in zip(own, with_same_draws[grade_id], strict=True):
            if not run.passed:
                text = f"The solution does not pass {place_of(run.item)}.\n{run.detail}"
                yield Evidence(False, f"{text}\nIt {_SEED_IT}" if again.passed else text)


def _prove_blank(grader: Grader, notebook: SourceNotebook, chosen: set[str]) -> Iterator[Evidence]:
    file, assignment = f"{notebook.name}.ipynb", grader.assignment
    prepare = partial(prepare_blank, assignment)
    with Work(grader.launcher, assignment, prepare, shows=False, planner=grader.planner) as blank:
        exercises = Judge(notebook, blank, grader.graders).exercises(chosen) if chosen else []
    earners = [exercise for exercise in exercises if exercise.score]
    for exercise in earners:
        passed = "; ".join(c.title for c in exercise.checks if c.outcome is Outcome.PASSED)
        yield Evidence(
            False,
            f"The blank {file} earns {number(exercise.score or 0)} in {exercise.grade_id}. "
            f"Make these checks need the student's answer: {passed}",
        )
    if not earners:
        yield Evidence(True, f"The blank {file} earns 0.")


def _errors_in(file: str, cells: list[Cell]) -> Iterator[Evidence]:
    for position, cell in enumerate(cells, 1):
        name = cell.grade_id or position
        for error in cell.unexpected_errors:
            detail = "\n".join([*error["traceback"], refusal_in([cell]) or ""])
            yield Evidence(False, f"The solution fails in cell {name} of {file}.\n{detail}")


def _shortfalls(file: str, exercises: list[Exercise]) -> Iterator[Evidence]:
    for exercise in exercises:
        if exercise.score != exercise.points:
            reasons = "\n".join(check.message for check in exercise.checks if check.message)
            earned = f"{number(exercise.score or 0)} of {number(exercise.points)}"
            text = f"The solution of {file} earns {earned} in {exercise.grade_id}.\n{reasons}"
            yield Evidence(False, text)


def _prove_repeatable(
    grader: Grader, notebook: SourceNotebook, first: Runs, plain_ids: list[str]
) -> Evidence:
    """The notebook runs afresh with other seeds, and so do the graders with their fixtures."""
    for seed in _OTHER_SEEDS:
        with grader.solved(seed) as work:
            second = _run_fresh_graders(grader, notebook, work, first)
            plain = Judge(notebook, work, None).exercises(set(plain_ids)) if plain_ids else []
        pairs = [pair for key in first for pair in zip(first[key], second[key], strict=False)]
        for run, again in pairs:
            if not again.passed or _calls(run) != _calls(again):
                return Evidence(
                    False,
                    f"Two runs of {place_of(run.item)} differ in their inputs or outcome. "
                    "Seed whatever is random in it, in its fixtures and in the solution.",
                )
        if lost := next((e for e in plain if e.score != e.points), None):
            return Evidence(False, f"Two runs of {lost.grade_id} differ. It {_SEED_IT}")
        # Where chance plays a part, two runs may agree by luck. A test cell does not show that.
        are_alike = all(Behaviour.of(run).is_like(Behaviour.of(again)) for run, again in pairs)
        if are_alike and not plain_ids:
            break
    return Evidence(True, f"Two runs of {notebook.name}.ipynb agree.")


def _run_fresh_graders(
    grader: Grader, notebook: SourceNotebook, work: Work, chosen: Iterable[str]
) -> Runs:
    if grader.graders is None:
        return {}
    fresh = ExerciseGrader(grader.assignment, work, grader.reference, grader.launcher, grader.cache)
    with closing(fresh):
        return _run_graders(fresh, notebook, work, chosen)


def _calls(run: Run) -> list[str]:
    return [re.sub("0x[0-9a-f]+", "", describe(step.arguments, 2000)) for step in run.steps]


def _prove_variants(
    grader: Grader, graders: ExerciseGrader, users: dict[str, Places], *, is_whole: bool
) -> Iterator[Evidence]:
    names = dict.fromkeys(v.of for v in graders.variants if is_whole or v.of in users)
    # In the notebook's order, so that the solution need not go back.
    for name in [*(name for name in users if name in names), *sorted(names - users.keys())]:
        places = users.get(name, [])
        variants = [variant for variant in graders.variants if variant.of == name]
        if not places:
            for variant in variants:
                way = 'For a method, write of="Class.method".'
                yield Evidence(
                    False, f"{variant.place} replaces {name}, which no grader uses. {way}"
                )
            continue
        later = _at_risk_from(grader, name, users)
        slot = "variants", name
        keys = [graders.keys.get((nb.name, grade_id)) for nb, grade_id in places]
        later_keys = [
            graders.keys.get((nb.name, grade_id)) for own in later.values() for nb, grade_id in own
        ]
        key = graders.variants_key({name}), keys, later_keys
        findings: list[Evidence] | None = grader.cache.get(slot, key)
        if findings is None:
            # All of one answer's variants run first, since each mistake is compared with the rest.
            runs = {
                one: [graders.run_solution(*place, one) for place in places] for one in variants
            }
            findings = [
                _prove_mistake(graders, variant, places, own)
                if variant.is_mistake
                else _prove_alternative(grader, variant, places, later, own)
                for variant, own in runs.items()
            ]
            if all(finding.holds for finding in findings):
                grader.cache.put(slot, findings, key)
        yield from findings


def _at_risk_from(grader: Grader, name: str, users: dict[str, Places]) -> dict[Takeover, Places]:
    """For each statement that an alternative may take over from, the exercises that it reaches."""
    assert grader.graders
    if all(variant.is_mistake for variant in grader.graders.variants if variant.of == name):
        return {}
    origins = filter(None, (origin_of(name, *place) for place in users[name]))
    return {origin: list(at_risk(grader, name, origin, users)) for origin in origins}


def _prove_alternative(
    grader: Grader,
    variant: Variant,
    places: Places,
    later: dict[Takeover, Places],
    runs: list[list[Run]],
) -> Evidence:
    # Where several answers set the name in turn, it has to stand for one of them.
    origins = [origin_of(variant.of, *place) for place in places]
    failures = [
        (o, run) for o, own in zip(origins, runs, strict=True) for run in own if not run.passed
    ]
    accepted = [origin for origin in origins if all(origin != other for other, _ in failures)]
    if not accepted:
        _, failed = failures[0]
        text = f"Too strict: {place_of(failed.item)} refuses the alternative {variant.place}."
        return Evidence(False, f"{text}\n{failed.detail}")
    origin = accepted[0]
    exercises = [place for place, o in zip(places, origins, strict=True) if o == origin]
    for notebook, grade_id in exercises:
        if _fails_visible_check(grader, notebook, grade_id, variant):
            text = f"Too strict: the cell {grade_id} refuses the alternative {variant.place}."
            return Evidence(False, text)
    if origin and (loss := later_loss(grader, variant, origin, later[origin])):
        return Evidence(
            False,
            f"Too strict: the alternative {variant.place} goes on to lose marks in {loss}\n"
            "Accept its result there, or rule it out in the exercise's text.",
        )
    return Evidence(True, f"{_label(exercises[0][1], variant)} earns full marks.")


def _prove_mistake(
    graders: ExerciseGrader, variant: Variant, exercises: Places, runs: list[list[Run]]
) -> Evidence:
    failed = [run for own in runs for run in own if not run.passed]
    if not failed:
        advice = "Add an input on which it goes wrong."
        return Evidence(False, f"Too lax: the mistake {variant.place} earns full marks. {advice}")
    if broken := next((r for r in failed if "raised NameError" in r.check.message), None):
        return Evidence(False, f"The mistake {variant.place} does not run.\n{broken.detail}")
    alike = [
        m
        for place, own in zip(exercises, runs, strict=True)
        for m in graders.mistakes_like(*place, own)
    ]
    if variant not in alike:
        advice = "Its results must be plain values of under 1 MB, and it must count as attempted."
        return Evidence(False, f"The mistake {variant.place} does not get its hint. {advice}")
    if twin := next((other for other in alike if other != variant), None):
        return Evidence(
            False,
            f"The mistake {variant.place} also gets the hint of {twin.name}: they give the same "
            "results. Add an input that tells them apart, or merge them.",
        )
    names = list(dict.fromkeys(run.item.name.partition("[")[0] for run in failed))
    more = f" and {count(len(names) - 3, 'other')}" if len(names) > 3 else ""
    first = next(place for place, own in zip(exercises, runs, strict=True) if failed[0] in own)
    label = _label(first[1], variant)
    return Evidence(True, f"{label} is caught by {', '.join(names[:3])}{more}.")


def _label(grade_id: str, variant: Variant) -> str:
    return f"{' '.join(dict.fromkeys([grade_id, variant.of]))}: {variant.name}"


def _fails_visible_check(
    grader: Grader, notebook: SourceNotebook, grade_id: str, variant: Variant
) -> bool:
    check = Define(next(cell.released for cell in notebook.cells if cell.grade_id == grade_id))

    def passes(prelude: str) -> bool:
        side = grader.solution.as_student(notebook, grade_id, prelude)
        try:
            return isinstance(side.runtime.ask(side.session, check), Ran)
        except Fault:
            return False

    # A check may not work outside a cell of its own, even for the solution.
    return not passes(variant.code) and passes("")
