"""Which part of the graders each exercise's checks come from."""

import ast
import re
from collections import defaultdict
from pathlib import PurePosixPath

import pytest

from heldout.grading.variants import holds_variants
from heldout.model.assignment import Assignment, Files
from heldout.model.trees import digest

# An exercise, as its notebook's name and its grade_id.
Place = tuple[str, str]


def grader_keys(assignment: Assignment, items: dict[Place, list[pytest.Item]]) -> dict[Place, str]:
    """For each exercise a digest, which an edit to the tests of another leaves as it is."""
    files = {p: data for p, data in assignment.graders.items() if not p.endswith("/rubrics.toml")}
    # By file, and then by top-level test function or class.
    owners: defaultdict[str, defaultdict[str, set[Place]]] = defaultdict(lambda: defaultdict(set))
    for place, own in items.items():
        for item in own:
            path, name, *_ = re.split(r"::|\[", name_of(item))
            owners[path][name].add(place)
    apart = {
        path
        for path in files
        if (path in owners or holds_variants(path)) and not _is_imported(path, files)
    }
    shared = digest({path: data for path, data in files.items() if path not in apart})
    return {
        place: digest(
            shared,
            [name_of(item) for item in items[place]],
            [
                _without_others(files[path], place, tests)
                for path, tests in owners.items()
                if path in apart and any(place in places for places in tests.values())
            ],
        )
        for place in items
    }


def name_of(item: pytest.Item) -> str:
    """As in `hw/test_a.py::test_b[1]`, wherever the graders were copied to."""
    return item.nodeid.partition("/graders/")[2]


def _is_imported(path: str, files: Files) -> bool:
    stem = re.escape(PurePosixPath(path).stem).encode()
    mention = re.compile(rb"\b%s\b.*\bimport|\bimport.*\b%s\b" % (stem, stem))
    return any(mention.search(data) for other, data in files.items() if other.endswith(".py"))


def _without_others(source: bytes, place: Place, tests: dict[str, set[Place]]) -> list[str]:
    def is_anothers(node: ast.stmt) -> bool:
        name = getattr(node, "name", "")
        is_used = len(re.findall(rb"\b%s\b" % name.encode(), source)) > 1
        return name in tests and place not in tests[name] and not is_used

    return [ast.dump(node) for node in ast.parse(source).body if not is_anothers(node)]
