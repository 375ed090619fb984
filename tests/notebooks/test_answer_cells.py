"""Which cells of the executed notebook each exercise is marked on."""

import pytest
from support.building import answer, code, locked, markdown, notebook, test_cell, written
from support.homework import Copy, assignment_of, release_of, solved, source_of, submission_of

from heldout.grading.grader import Grader

QUESTION = "Which is moved less by a wild reading, the mean or the median?"
PICTURE = {"image.png": {"image/png": "AAAA"}}
SHOWN = "![](attachment:image.png)"
STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def with_marks(cell, **marks):
    cell["metadata"]["nbgrader"] |= marks
    return cell


def read_only(grade_id, text):
    return {**markdown(text), "metadata": locked(grade_id, "")["metadata"]}


SOURCE = notebook(
    test_cell("alone", "assert True", 1),
    answer("low_answer", "low = 1"),
    answer("high_answer", "high = 2"),
    test_cell("both", "assert low < high", 1),
    test_cell("again", "assert high == 2", 1),
    read_only("question", QUESTION),
    written("why", "The median. ![](attachment:key.png)", 1),
    markdown("Say how you found that out."),
    written("how", "By trying.", 1),
    with_marks(read_only("tidy", "Tidy your code."), task=True, points=1),
    {
        **written("drawn", f"{SHOWN}\n{solved('', 'Circled.')}", 1),
        "attachments": {"image.png": {"image/png": "BBBB"}},
    },
    with_marks(answer("sketch", "print('drawn')"), grade=True, points=1),
)


@pytest.fixture
def work():
    return Copy(release_of(SOURCE))


@pytest.fixture(scope="module")
def grade():
    """Gives each exercise's score and cells."""

    def grade(work):
        (result,) = grader.grade(submission_of({"hw.ipynb": work.notebook})).notebooks
        cells = result.notebook["cells"]
        return {e.grade_id: (e.score, [cells[i] for i in e.answer_cells]) for e in result.exercises}

    with Grader(assignment_of(source_of(SOURCE))) as grader:
        yield grade


def texts(marked):
    return {key: [cell["source"] for cell in cells] for key, (_, cells) in marked.items()}


def test_with_no_work_they_are_the_answer_cells_or_the_cell_itself(grade, work):
    marked = grade(work)
    assert texts(marked) == {
        "alone": ["assert True"],
        "both": [STUB, STUB],
        "again": [STUB, STUB],
        "why": ["YOUR ANSWER HERE"],
        "how": ["YOUR ANSWER HERE"],
        "tidy": ["Tidy your code."],
        "drawn": [f"{SHOWN}\nYOUR ANSWER HERE"],
        "sketch": [STUB],
    }
    assert [marked[key][0] for key in ("why", "how", "drawn", "sketch")] == [0, 0, 0, 0]


def test_new_and_split_cells_and_text_under_the_question_count_in_order(grade, work):
    work.write(low_answer="low = 0", high_answer="high = 1").paste("high_answer", "high += 1")
    work.add(code("unrelated = 5"), above="alone")
    work.write(why="First.").paste("why", "Second.").add(markdown("Third."), below="why")
    work.cells[work.at("how") - 1]["source"] = "Say how you\nfound that out. I tried."
    found = texts(grade(work))
    assert found["both"] == found["again"] == ["low = 0", "high = 1", "high += 1"]
    assert found["why"] == ["First.", "Third.", "Second."]
    assert found["how"] == ["Say how you\nfound that out. I tried."]


@pytest.mark.parametrize(
    ("grade_id", "text"),
    [
        ("why", SHOWN),
        ("why", ""),
        ("why", "YOUR ANSWER HERE"),
        ("drawn", f"{SHOWN}\nYOUR ANSWER HERE"),
        ("sketch", SHOWN),
    ],
)
def test_a_picture_alone_is_work(grade, work, grade_id, text):
    work.cell(grade_id).update(cell_type="markdown", source=text, attachments=PICTURE)
    score, (cell,) = grade(work)[grade_id]
    assert (score, cell["attachments"], SHOWN in cell["source"]) == (None, PICTURE, True)


@pytest.mark.parametrize("text", [SHOWN, ""])
def test_a_picture_in_a_new_cell_is_work(grade, work, text):
    score, (cell,) = grade(work.add({**markdown(text), "attachments": PICTURE}, below="why"))["why"]
    assert (score, cell["attachments"], cell["source"]) == (None, PICTURE, SHOWN)


def test_the_model_answers_picture_which_nbgrader_leaves_in_a_release_is_not_work(grade, work):
    work.cell("why")["attachments"] = {"key.png": {"image/png": "CCCC"}}
    assert grade(work)["why"][0] == 0


@pytest.mark.parametrize("labels", [True, False])
@pytest.mark.parametrize("space", ["\n", "\n\n", "  ", "\t", "\xa0", ""])
def test_other_white_space_in_a_question_is_no_answer(grade, work, space, labels):
    for question in (work.cell("question"), work.cells[work.at("how") - 1]):
        question["source"] = space + question["source"].replace(" ", space, 3)
    work.paste("question", QUESTION.replace(" ", space))
    marked = grade(work if labels else work.delete("question").strip(ids=True))
    assert (marked["why"][0], marked["how"][0]) == (0, 0)


def test_a_word_of_the_question_typed_under_it_is_an_answer(grade, work):
    score, (cell,) = grade(work.write(question=f"{QUESTION}\nmedian"))["why"]
    assert (score, cell["source"]) == (None, "median")
