"""Which submitted cell is which of the instructor's: by id, then by content and order."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from heldout.model.assignment import Json, SourceCell
from heldout.notebooks.code import (
    asked_names,
    bound_names,
    is_untouched,
    statements,
    without_space,
    words,
)
from heldout.notebooks.reading import grade_id_of, id_of

# A position in the submission, a position in the source, and how much it is worth to pair them.
Candidate = tuple[int, int, float]

_SIMILAR = 0.6


class Matching(NamedTuple):
    """Each maps positions in the submission to positions in the source."""

    in_order: dict[int, int]
    moved: dict[int, int]
    copies: dict[int, int]


def match_cells(source: tuple[SourceCell, ...], cells: list[Json]) -> Matching:
    known = _by_id(source, cells)
    known |= _retyped_answers(source, cells, known)
    by_text = _by_text(source, cells, known)
    certain = [(i, j, _worth(source[j], cells[i])) for i, j in known.items()]
    in_order = _align(certain + by_text, len(source))

    # A fixed cell out of its place is still known by its text, if no other has that text.
    twins = Counter(i for i, _, _ in by_text)
    known |= {i: j for i, j, _ in by_text if twins[i] == 1 and source[j].is_fixed}
    moved: dict[int, int] = {}
    copies: dict[int, int] = {}
    placed = set(in_order.values())
    for i, j in sorted(known.items()):
        if i not in in_order and source[j].grade_id:
            if j in placed:
                copies[i] = j
            else:
                moved[i] = j
            placed.add(j)

    edges = [(-1, -1), *in_order.items(), (len(cells), len(source))]
    for (first, low), (last, high) in pairwise(edges):
        free = [i for i in range(first + 1, last) if i not in known]
        missing = [j for j in range(low + 1, high) if j not in placed]
        if free and missing:
            in_order |= _align(_by_likeness(source, cells, free, missing), len(source))
    return Matching(dict(sorted(in_order.items())), moved, copies)


def _by_id(source: tuple[SourceCell, ...], cells: list[Json]) -> dict[int, int]:
    grade_ids = {cell.grade_id: j for j, cell in enumerate(source) if cell.grade_id}
    labels = enumerate(map(grade_id_of, cells))
    known = {i: grade_ids[label] for i, label in labels if label in grade_ids}
    claimed = set(known.values())
    ids = {cell.id: j for j, cell in enumerate(source) if cell.id and j not in claimed}
    uses = Counter(map(id_of, cells))
    for i, cell in enumerate(cells):
        key = id_of(cell)
        if i not in known and key in ids and uses[key] == 1:
            known[i] = ids[key]
    return known


def _by_text(
    source: tuple[SourceCell, ...], cells: list[Json], known: dict[int, int]
) -> list[Candidate]:
    claimed = set(known.values())
    positions = defaultdict(list)
    for j, origin in enumerate(source):
        if j not in claimed:
            positions[without_space(origin.released)].append(j)
    candidates: list[Candidate] = []
    for i, cell in enumerate(cells):
        if i not in known:
            same = positions.get(without_space(cell["source"]), [])
            # Text that many cells share, such as a bare stub, says little about which is which.
            candidates += [(i, j, 1 / len(same)) for j in same]
    return candidates


def _retyped_answers(
    source: tuple[SourceCell, ...], cells: list[Json], taken: dict[int, int]
) -> dict[int, int]:
    """Text cells that are valid code, and define an answer that no code cell does."""
    claimed = set(taken.values())
    missing = [j for j, origin in enumerate(source) if origin.is_solution and j not in claimed]
    if not missing:
        return {}
    in_code = {n for c in cells if c["cell_type"] == "code" for n in bound_names(c["source"])}
    in_text = {
        name: i
        for i, cell in enumerate(cells)
        if i not in taken and cell["cell_type"] != "code"
        for statement in statements(cell["source"]) or ()
        for name in statement.binds
    }
    retyped = {}
    for j in missing:
        asked = asked_names(source[j])
        names = asked & in_text.keys()
        if names and asked.isdisjoint(in_code):
            retyped[in_text[min(names)]] = j
    return retyped


def _worth(origin: SourceCell, cell: Json) -> float:
    """Where two cells have changed places, the one with the student's work stays put."""
    return 2.5 if origin.is_solution and not is_untouched(cell["source"], origin) else 1


def _by_likeness(
    source: tuple[SourceCell, ...], cells: list[Json], free: list[int], missing: list[int]
) -> Iterable[Candidate]:
    wanted = [(j, source[j], words(source[j].released), asked_names(source[j])) for j in missing]
    for i in free:
        text, kind = cells[i]["source"], cells[i]["cell_type"]
        present = words(text)
        for j, origin, expected, asked in wanted:
            likeness = 2 * len(present & expected) / (len(present) + len(expected) or 1)
            if not origin.is_solution:
                if likeness >= _SIMILAR and kind == origin.cell_type:
                    yield i, j, likeness
            elif asked & present and asked & bound_names(text):
                yield i, j, (2 if kind == origin.cell_type else 1) + likeness
            elif present and (kind == origin.cell_type or not asked):
                yield i, j, (0.2 if kind == origin.cell_type else 0.05) + likeness / 10


def _align(candidates: Iterable[Candidate], size: int) -> dict[int, int]:
    """The pairs of greatest total worth that are in the same order on both sides."""
    # For each position in the source, the best chain that ends there, as a linked list.
    totals = [0.0] * (size + 1)
    links: list[int | None] = [None] * (size + 1)
    steps: list[tuple[int, int, int | None]] = []
    for i, j, worth in sorted(candidates, key=lambda pair: (pair[0], -pair[1])):
        before = max(totals[: j + 1])
        if before + worth > totals[j + 1]:
            steps.append((i, j, links[totals.index(before)]))
            totals[j + 1] = before + worth
            links[j + 1] = len(steps) - 1
    chain = []
    link = links[totals.index(max(totals))]
    while link is not None:
        i, j, link = steps[link]
        chain.append((i, j))
    return dict(reversed(chain))
