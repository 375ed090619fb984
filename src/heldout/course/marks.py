"""Reading marks from the gradebook, in bulk: nbgrader's objects cost a query for each value."""

from collections import defaultdict
from functools import cache

from sqlalchemy import TextClause, text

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
# Going by the cells lets the database use the one index that nbgrader has on `grade`.
GRADES = f"""{SUBMITTED}
    JOIN base_cell b ON b.notebook_id = n.id
    JOIN grade g ON g.cell_id = b.id AND g.notebook_id = sn.id
"""
_NOTEBOOKS = f"""
    SELECT sa.student_id, s.first_name, s.last_name, n.name, r.not_graded {SUBMITTED}
    JOIN student s ON s.id = sa.student_id
    LEFT JOIN heldout_result r ON r.id = sn.id
"""
_MARKS = f"""
    SELECT sa.student_id, n.name, b.name, COALESCE(gc.max_score, tc.max_score), g.auto_score,
        g.manual_score, g.extra_credit, g.needs_manual_grade, f.flag {GRADES}
    LEFT JOIN grade_cells gc ON gc.id = b.id
    LEFT JOIN task_cells tc ON tc.id = b.id
    LEFT JOIN heldout_basis f ON f.id = g.id
"""
_COMMENTS = f"""
    SELECT sa.student_id, n.name, b.name, c.manual_comment {SUBMITTED}
    JOIN base_cell b ON b.notebook_id = n.id
    JOIN comment c ON c.cell_id = b.id AND c.notebook_id = sn.id AND c.manual_comment <> ''
"""


@cache
def of_assignment(query: str, one_student: bool = False) -> TextClause:
    only = " AND sa.student_id = :student" if one_student else ""
    return text(f"{query} WHERE a.name = :name{only}")


def read_marks(
    gradebook: Gradebook, course: Course, name: str, student: str | None = None
) -> dict[str, Marks]:
    """By student id, for all who have a submission in the gradebook or for the one."""
    connection = gradebook.db.connection()
    notebooks, grades, comments = (
        of_assignment(query, student is not None) for query in (_NOTEBOOKS, _MARKS, _COMMENTS)
    )
    keys = {"name": name, "student": student}
    said = {(who, nb, cell): note for who, nb, cell, note in connection.execute(comments, keys)}
    marks = defaultdict(list)
    for who, nb, cell, points, auto, manual, extra, open_, flag in connection.execute(grades, keys):
        flag = flag if flag and open_ and (manual is not None or extra) else ""
        comment = said.pop((who, nb, cell), "")
        marks[who].append(Mark(nb, cell, points, auto, manual, extra or 0, comment, flag))

    cell_comments: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for (who, nb, cell), comment in sorted(said.items()):
        cell_comments[who].setdefault(nb, {})[cell] = comment

    names: dict[str, str] = {}
    not_graded: dict[str, dict[str, str]] = defaultdict(dict)
    for who, first, last, notebook, reason in connection.execute(notebooks, keys):
        names[who] = " ".join(filter(None, (first, last)))
        if reason is not None and not _is_marked_by_hand(marks[who], notebook):
            not_graded[who][notebook] = reason
    lateness = read_lateness(gradebook, course, name, list(names))
    return {
        who: Marks(
            student=who,
            assignment=name,
            marks=tuple(sorted(marks[who], key=lambda mark: (mark.notebook, mark.grade_id))),
            name=names[who],
            not_graded=not_graded[who],
            lateness=lateness.get(who, Lateness()),
            cell_comments=cell_comments[who],
        )
        for who in sorted(names)
    }


def _is_marked_by_hand(marks: list[Mark], notebook: str) -> bool:
    """Staff can settle a notebook that cannot be graded by giving each of its marks."""
    own = [mark for mark in marks if mark.notebook == notebook]
    return all(mark.manual is not None and not mark.flag for mark in own)


def clear_flag(gradebook: Gradebook, name: str, student: str, notebook: str, grade_id: str) -> None:
    """Records that a person has looked at a flagged mark and keeps it. The caller commits."""
    grade = gradebook.find_grade(grade_id, notebook, name, student)
    grade.needs_manual_grade = grade.manual_score is None and grade.auto_score is None
