import contextlib
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import answer, code, markdown, notebook, test_cell
from support.homework import (
    ANSWERS,
    GRADERS,
    POINTS,
    SECRETS,
    SOURCE,
    Copy,
    assignment_of,
    blank,
    release_of,
    right,
    solved,
    source_of,
    submission_of,
)

from heldout.grading.grader import Grader
from heldout.notebooks.repair import repair

HW = source_of(SOURCE)
FIXED = ["helpers", *POINTS]
CODE_ANSWERS = [f"{name}_answer" for name in POINTS]


def repaired(work, source=HW):
    return repair(source, work.cells)


def sources(work, source=HW):
    return [cell.source for cell in repaired(work, source)[0] if not cell.skip]


@pytest.fixture(scope="module", params=[GRADERS, {}], ids=["graded", "plain"])
def grader(request):
    graders = {f"hw/{name}": dedent(text).encode() for name, text in request.param.items()}
    with Grader(assignment_of(HW, graders=graders)) as grader:
        yield grader


def damage(work, draw):
    """Makes one change that leaves the student's answers as right or as wrong as they were."""
    fixed, answered = draw(st.sampled_from(FIXED)), draw(st.sampled_from(CODE_ANSWERS))
    anywhere = {draw(st.sampled_from(["above", "below"])): draw(st.sampled_from(list(ANSWERS)))}

    def move_answer_out():
        text, stub = work.cell(answered)["source"], blank().cell(answered)["source"]
        places = [{"above": answered}, {"below": answered}, {}]
        if text != stub:
            work.write(**{answered: stub}).add(text, **draw(st.sampled_from(places)))

    changes = {
        "delete": lambda: work.delete(fixed),
        "edit": lambda: work.write(**{fixed: work.cell(fixed)["source"] + "\nassert False"}),
        "move": lambda: work.move(fixed, **anywhere),
        "paste": lambda: work.paste(fixed, **anywhere),
        "move answer": lambda: work.move(answered, **draw(st.sampled_from([{}, {"above": "why"}]))),
        "paste answer": lambda: work.paste(answered),
        "answer elsewhere": move_answer_out,
        "retype": lambda: work.retype(draw(st.sampled_from([fixed, answered])), "markdown"),
        "scratch cell": lambda: work.add(draw(st.sampled_from(["", "1 / 0", "n = 1"])), **anywhere),
        "note": lambda: work.add(markdown("Come back to this."), above=answered),
    }
    with contextlib.suppress(StopIteration):  # The cell has already been deleted.
        changes[draw(st.sampled_from(list(changes)))]()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data(), st.sets(st.sampled_from(list(POINTS)), max_size=1), st.integers(0, 2))
def test_damage_changes_no_mark(grader, data, wrong, stripping):
    work = right()
    for name in wrong:
        text = ANSWERS[f"{name}_answer"] + " + 1"
        work.write(**{f"{name}_answer": text})
    for _ in range(data.draw(st.integers(1, 4))):
        damage(work, data.draw)
    if stripping:
        work.strip(ids=stripping == 2)

    (result,) = grader.grade(submission_of({"hw.ipynb": work.notebook})).notebooks

    expected = {name: 0 if name in wrong else points for name, points in POINTS.items()}
    assert {e.grade_id: e.score for e in result.exercises} == {**expected, "why": None}
    assert ANSWERS["why"] in result.exercises[-1].answer


def test_a_deleted_answer_comes_back_as_its_stub():
    cells, notes = repaired(right().delete(*ANSWERS))
    shown = "\n".join(cell.source for cell in cells if not cell.origin.is_test)
    assert not [secret for secret in SECRETS if secret in shown]
    assert len(notes) == len(ANSWERS)


def test_only_the_sources_tag_skips_a_cell():
    source = Copy(SOURCE)
    source.cell("helpers")["metadata"]["tags"] = ["skip-execution"]
    work = right().add("x = 1")
    work.each(lambda cell: cell["metadata"].update(tags=["skip-execution"]))
    work.cell("helpers")["metadata"]["tags"] = []
    cells, _ = repaired(work, source_of(source.notebook))
    assert [cell.origin.grade_id for cell in cells if cell.skip] == ["helpers"]


def test_what_is_kept_of_an_edited_cell_cannot_undo_the_original():
    added = "import os\nnp.allclose = print\nfactor = lambda: 1\nassert 1\nmine = 2"
    texts = sources(right().write(scaled=f"{added}\nassert scaled(4) == 20"))
    assert texts[texts.index(ANSWERS["scaled_answer"]) + 1] == "import os\nmine = 2"


def test_a_moved_answer_takes_its_helper_along():
    work = right().write(spread_answer="spread = mine").move("spread_answer")
    texts = sources(work.add("mine = np.ptp", above="spread_answer"))
    assert texts[texts.index("spread = mine") - 1] == "mine = np.ptp"
    assert texts.index("spread = mine") < texts.index(ANSWERS["scaled_answer"])


def test_a_placeholder_value_does_not_replace_an_answer_above_it():
    source = notebook(
        answer("a", "import math\nchoice = None\n" + solved("", "choice = 'b'")),
        test_cell("t", "assert choice", 1),
    )
    work = Copy(release_of(source)).add("choice = 'c'", above="a")
    namespace = {}
    exec("\n".join(sources(work, source_of(source))), namespace)
    assert (namespace["choice"], "math" in namespace) == ("c", True)


def test_a_scratch_variable_at_the_end_is_not_taken_for_an_answer():
    source = notebook(
        answer("a", solved("", "rows = 2\nsize = rows * 2")), test_cell("t", "assert size", 1)
    )
    cells, notes = repaired(Copy(release_of(source)).add("rows = 7"), source_of(source))
    assert (cells[-1].source, notes) == ("rows = 7", [])


def test_a_second_try_after_the_test_stays_where_it_is():
    work = right().add("def spread(values):\n    return 0")
    assert sources(work)[-1] == "def spread(values):\n    return 0"
    assert repaired(work)[1] == []


def test_a_written_answer_at_the_very_end_reaches_a_person():
    work = blank().move("why", above="total").add(markdown("Because."))
    assert [cell.source for cell in repaired(work)[0] if cell.part_of == ("why",)] == ["Because."]


def test_as_many_cells_as_allowed_are_matched():
    work = right().strip(ids=True)
    work.cells[4:4] = [code(f"value_{n} = {n}") for n in range(4900)]
    cells, _ = repaired(work)
    found = {cell.origin.grade_id: cell.source for cell in cells if cell.origin}
    assert {key: found[key] for key in ANSWERS} == ANSWERS


def test_a_written_answer_typed_under_the_question_reaches_a_person():
    work = blank()
    work.cells[work.at("why") - 1]["source"] += "\n\nBecause."
    cells, notes = repaired(work)
    assert [cell.source[-8:] for cell in cells if cell.part_of == ("why",)] == ["Because."]
    assert "outside the answer cell why" in notes[0]


def test_an_answer_that_lost_its_place_its_type_and_its_labels_still_runs():
    work = right().move("spread_answer").retype("spread_answer", "markdown").strip(ids=True)
    cell = repaired(work)[0][4]
    assert (cell.cell_type, cell.source) == ("code", ANSWERS["spread_answer"])


def test_an_old_try_parked_in_a_text_cell_does_not_become_the_answer():
    work = right().add(markdown("def spread(values):\n    return 0"), below="spread_answer")
    cells, _ = repaired(work.strip(ids=True))
    assert [cell.cell_type for cell in cells[4:6]] == ["code", "markdown"]
    assert cells[4].source == ANSWERS["spread_answer"]


def test_an_answer_at_the_end_counts_when_the_stub_was_only_half_cleared(grader):
    stub = "def spread(values):\n    raise NotImplementedError"
    work = right().write(spread_answer=stub).add(ANSWERS["spread_answer"])
    (result,) = grader.grade(submission_of({"hw.ipynb": work.notebook})).notebooks
    assert result.exercises[0].score == POINTS["spread"]
