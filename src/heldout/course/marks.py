"""Reading marks from the gradebook, in bulk: nbgrader's objects cost a query for each value."""

from collections import defaultdict
from functools import cache
from operator import attrgetter

from sqlalchemy import TextClause, bindparam, text

from heldout.course.gradebook import Gradebook
from heldout.course.lateness import read_lateness
from heldout.course.settings import Course
from heldout.model.marks import Lateness, Mark, Marks

# An assignment's submitted notebooks. Queries join their own tables to these.
SUBMITTED = """
    FROM assignment a
    JOIN submitted_assignment sa ON sa.assignment_id = a.id
    JOIN submitted_notebook sn ON sn.assignment_id = sa.id
    JOIN notebook n ON n.id = sn.notebook_id
"""
_NOTEBOOKS = f"""
    SELECT sn.id, sa.student_id, s.first_name, s.last_name, n.name, r.not_graded {SUBMITTED}
    JOIN student s ON s.id = sa.student_id
    LEFT JOIN heldout_result r ON r.id = sn.id
"""
_CELLS = """
    SELECT b.id, n.name, b.name, COALESCE(gc.max_score, tc.max_score) FROM assignment a
    JOIN notebook n ON n.assignment_id = a.id
    JOIN base_cell b ON b.notebook_id = n.id
    LEFT JOIN grade_cells gc ON gc.id = b.id
    LEFT JOIN task_cells tc ON tc.id = b.id
"""
_GRADES = """
    SELECT notebook_id, cell_id, auto_score, manual_score, extra_credit,
        CASE WHEN needs_manual_grade AND (manual_score IS NOT NULL OR extra_credit <> 0)
        THEN (SELECT flag FROM heldout_basis f WHERE f.id = grade.id) END
    FROM grade WHERE
"""
_COMMENTS = (
    "SELECT notebook_id, cell_id, manual_comment FROM comment WHERE manual_comment <> '' AND"
)


@cache
def of_assignment(query: str, one_student: bool = False) -> TextClause:
    only = " AND sa.student_id = :student" if one_student else ""
    return text(f"{query} WHERE a.name = :name{only}")


@cache
def _of_cells(query: str, one_student: bool) -> TextClause:
    """Going by the cells uses the one index that nbgrader has on grades and comments."""
    columns = ["cell_id", "notebook_id"] if one_student else ["cell_id"]
    statement = text(f"{query} " + " AND ".join(f"{name} IN :{name}" for name in columns))
    return statement.bindparams(*(bindparam(name, expanding=True) for name in columns))


def read_marks(
    gradebook: Gradebook, course: Course, name: str, student: str | None = None
) -> dict[str, Marks]:
    """By student id, for all who have a submission in the gradebook or for the one."""
    execute, is_one = gradebook.db.connection().execute, student is not None
    notebooks = execute(of_assignment(_NOTEBOOKS, is_one), {"name": name, "student": student}).all()
    cells = {row[0]: row[1:] for row in execute(of_assignment(_CELLS), {"name": name})}
    ids = {"cell_id": list(cells), "notebook_id": [row[0] for row in notebooks]}

    comments: dict[str, dict[str, str]] = defaultdict(dict)
    for submitted, cell, comment in execute(_of_cells(_COMMENTS, is_one), ids).all():
        comments[submitted][cells[cell][1]] = comment
    marks = defaultdict(list)
    for submitted, cell, auto, manual, extra, flag in execute(_of_cells(_GRADES, is_one), ids):
        notebook, grade_id, points = cells[cell]
        comment = comments[submitted].pop(grade_id, "")
        mark = Mark(notebook, grade_id, points, auto, manual, extra or 0, comment, flag or "")
        marks[submitted].append(mark)

    by_student = defaultdict(list)
    for submitted, who, first, last, notebook, reason in notebooks:
        by_student[who].append((notebook, submitted, reason, " ".join(filter(None, (first, last)))))
    lateness = read_lateness(gradebook, course, name, list(by_student))

    def marks_of(who: str) -> Marks:
        own, not_graded, cell_comments = [], {}, {}
        for notebook, submitted, reason, _ in sorted(by_student[who]):
            own += sorted(marks[submitted], key=attrgetter("grade_id"))
            if reason is not None and not _is_marked_by_hand(marks[submitted]):
                not_graded[notebook] = reason
            if comments[submitted]:
                cell_comments[notebook] = comments[submitted]
        shown, late = by_student[who][0][-1], lateness.get(who, Lateness())
        return Marks(who, name, tuple(own), shown, not_graded, late, cell_comments)

    return {who: marks_of(who) for who in sorted(by_student)}


def _is_marked_by_hand(marks: list[Mark]) -> bool:
    """Staff can settle a notebook that cannot be graded by giving each of its marks."""
    return all(mark.manual is not None and not mark.flag for mark in marks)
