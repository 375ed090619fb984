import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import code, notebook
from support.homework import SOURCE, as_bytes, assignment_of, right, source_of, submission_of

from heldout.model.errors import NotGraded
from heldout.notebooks import reading
from heldout.notebooks.code import parse
from heldout.notebooks.executed import executed_notebook
from heldout.notebooks.reading import parse_notebook
from heldout.notebooks.submission import prepare
from heldout.notebooks.syntax_errors import with_errors_contained

RIGHT = json.dumps(right().notebook, indent=1).encode()
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "is empty"),
        (b"\0" * 4096, "is empty"),
        (b"PK\x03\x04\xff", "zip archive"),
        (b"import numpy\n", "script"),
        (b'{\n<<<<<<< HEAD\n"cells": []}', "merge conflict"),
        (b'{"cells": [\n,, "and the rest of it"]}', "breaks at line 2"),
        ('{"cells": [], "by": "é"}'.encode("latin-1"), "UTF-8"),
        (b"[]", "no cells"),
        (b'{"worksheets": []}', "older than version 4"),
        (b'{"cells": [1]}', "Cell 1 of hw.ipynb"),
        (b'{"cells": [{"source": [1]}]}', "Cell 1 of hw.ipynb"),
    ],
)
def test_the_reason_names_the_file_and_the_cause(data, cause):
    with pytest.raises(NotGraded, match=cause) as refusal:
        parse_notebook(data, "hw.ipynb")
    assert "hw.ipynb" in str(refusal.value)


def test_a_file_cut_anywhere_is_called_cut_short():
    for end in range(1, len(RIGHT), 7):
        with pytest.raises(NotGraded, match="cut short"):
            parse_notebook(RIGHT[:end], "hw.ipynb")


def nested(depth):
    return b'{"cells": [], "x": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bytes(reading.MAX_BYTES + 1), "larger than 100 MB"),
        (lambda: b"[]," * (reading.MAX_BRACKETS + 1), "lists and objects"),
        (lambda: nested(reading.MAX_DEPTH + 1), "nested"),
        (lambda: nested(1_000_000), "nested"),
        (lambda: notebook(*[code("")] * (reading.MAX_CELLS + 1)), "5,000 cells"),
        (lambda: notebook(code("x" * (reading.MAX_CHARACTERS + 1))), "characters of code"),
    ],
)
def test_input_past_a_limit_is_refused(make, cause):
    with pytest.raises(NotGraded, match=cause):
        parse_notebook(as_bytes(make()), "hw.ipynb")


def test_nesting_up_to_the_limit_is_read():
    assert parse_notebook(nested(reading.MAX_DEPTH), "hw.ipynb")["cells"] == []


def test_text_is_the_same_however_it_was_saved():
    saved = '{"cells": [{"cell_type": "code", "source": ["é\\r\\n", "\\ud83d"], "outputs": [NaN]}]}'
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert parse_notebook(saved.encode(encoding), "x")["cells"][0]["source"] == "é\n?"


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, len(SOURCE["cells"]) - 1),
    st.sampled_from(
        ["id", "cell_type", "source", "metadata", "attachments", "nbgrader", "grade_id", "points"]
    ),
    JSON,
)
def test_any_value_in_any_field_is_repaired_or_refused(position, field, value):
    work, source = right(), source_of(SOURCE)
    holder = work.cells[position]
    if field in ("nbgrader", "grade_id", "points"):
        holder = holder["metadata"]
    if field in ("grade_id", "points"):
        holder = holder.setdefault("nbgrader", {})
        work.cells[position]["source"] += "\n# changed"
    holder[field] = value
    try:
        repaired = prepare(
            assignment_of(source), source, submission_of({"hw.ipynb": work.notebook})
        )
    except NotGraded:
        assert field == "source"
    else:
        ids = [cell.origin.grade_id for cell in repaired.cells if cell.origin]
        assert [key for key in ids if key] == [c.grade_id for c in source.cells if c.grade_id]
        assert json.dumps(executed_notebook(source, repaired.cells), allow_nan=False)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.integers(0, 200), st.integers(0, 3), st.sampled_from(["", "(", ")", ":", "'", " ", "$"]))
def test_a_slip_of_the_keys_in_one_function_leaves_a_modules_others_whole(at, dropped, typed):
    body = "    if x:\n        return [x,\n            2]\n    return f(x, 'a')\n"
    at %= len(body) - 1 - dropped
    slipped = body[:at] + typed + body[at + dropped :]
    module = f"def first(): return 1\n\ndef f(x):\n{slipped}\n\ndef last(): return 3\n"
    contained = with_errors_contained(module)

    assert contained.count("\n") == module.count("\n")
    assert {"first", "f", "last"} <= {getattr(node, "name", "") for node in parse(contained)}
