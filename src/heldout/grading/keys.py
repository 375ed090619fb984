"""Which part of the graders each check comes from."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

import pytest

from heldout.grading.variants import holds_variants
from heldout.model.assignment import Assignment, Files
from heldout.model.trees import digest


def grader_keys(assignment: Assignment, items: Iterable[pytest.Item]) -> dict[str, str]:
    """For each test's name a digest, which an edit to another test leaves as it is."""
    files = {p: data for p, data in assignment.graders.items() if not p.endswith("/rubrics.toml")}
    # Each test's file, and its top-level function or class.
    homes = {name: re.split(r"::|\[", name)[:2] for name in map(name_of, items)}
    tests = defaultdict[str, set[str]](set)
    for path, top in homes.values():
        tests[path].add(top)
    apart = {
        path: [(getattr(node, "name", ""), ast.dump(node)) for node in ast.parse(data).body]
        for path, data in files.items()
        if (path in tests or holds_variants(path)) and not _is_imported(path, files)
    }
    shared = digest({path: data for path, data in files.items() if path not in apart})
    unused = {path: {top for top in tests[path] if _is_unused(top, files[path])} for path in apart}

    def key(path: str, top: str) -> str:
        others = unused.get(path, set()) - {top}
        return digest(shared, [code for name, code in apart.get(path, ()) if name not in others])

    return {name: key(*home) for name, home in homes.items()}


def name_of(item: pytest.Item) -> str:
    """As in `hw/test_a.py::test_b[1]`, wherever the graders were copied to."""
    return item.nodeid.partition("/graders/")[2]


def _is_imported(path: str, files: Files) -> bool:
    stem = re.escape(PurePosixPath(path).stem).encode()
    mention = re.compile(rb"\b%s\b.*\bimport|\bimport.*\b%s\b" % (stem, stem))
    return any(mention.search(data) for other, data in files.items() if other.endswith(".py"))


def _is_unused(name: str, source: bytes) -> bool:
    return len(re.findall(rb"\b%s\b" % name.encode(), source)) == 1
