"""The students behind each figure about a class, under the name that the figure goes by."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from heldout.course.exercises import Answer, ExerciseStatus
from heldout.course.status import NOT_GRADED, ClassStatus
from heldout.model.marks import Marks

TENTHS = [f"{percent} to {percent + 10}%" for percent in range(0, 100, 10)]


class Listed(Struct, frozen=True, order=True):
    student: str
    # What the list is sorted by.
    score: float | None
    # Only where that score is for less than the whole assignment.
    points: float | None = None
    remark: str = ""
    # The key of their failure group, in a list about one exercise.
    group: str = ""


def class_listings(
    status: ClassStatus, exercises: Iterable[ExerciseStatus]
) -> defaultdict[str, list[Listed]]:
    """A name that nobody falls under has an empty list."""

    def listed(marks: Marks, remark: str = "") -> Listed:
        return Listed(marks.student, marks.so_far if marks.is_scored else None, remark=remark)

    unmarked = defaultdict(list)
    for exercise in exercises:
        for answer in exercise.waiting if exercise.is_manual else ():
            unmarked[answer.marks.student].append(exercise.question.grade_id)
    found, concerns = defaultdict(list), status.concerns
    for student, own in status.students.items():
        found["All"].append(row := listed(own.marks))
        remarks = {kind: who[student] for kind, who in concerns.items() if student in who}
        if urgent := remarks.get(NOT_GRADED, []) + remarks.get("Flagged", []):
            remarks["Not graded or flagged"] = urgent
        if student in unmarked:
            remarks["Answers left to mark"] = [", ".join(unmarked[student])]
        for kind, texts in remarks.items():
            found[kind].append(listed(own.marks, " ".join(texts)))
        if (state := own.marks.state.capitalize()) not in remarks:
            found[state].append(row)
    for marks in status.comparable:
        is_part = len(marks.marks) < len(status.students[marks.student].marks.marks)
        row = Listed(marks.student, marks.so_far, marks.points if is_part else None)
        found["Scores"].append(row)
        found[TENTHS[marks.tenth]].append(row)
    return found


def exercise_listings(exercise: ExerciseStatus) -> dict[str, list[Listed]]:
    groups = () if exercise.is_manual else exercise.groups
    keys = {answer.handle: group.key for group in groups for answer in group.answers}

    def listed(answer: Answer) -> Listed:
        group = keys.get(answer.handle, "")
        return Listed(answer.marks.student, answer.mark.score, exercise.points, group=group)

    figures = {
        "Scores": exercise.scored,
        "Full marks": exercise.with_full_marks,
        "Waiting": exercise.waiting,
        **exercise.mistakes,
    }
    return {name: sorted(map(listed, answers)) for name, answers in figures.items()}
