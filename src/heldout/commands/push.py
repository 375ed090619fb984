"""`heldout push`."""

from collections import defaultdict

from heldout.commands.terminal import progress, say, say_list, say_students, say_table
from heldout.course.posting import EXCUSED, Posting
from heldout.course.pull import find_in_canvas
from heldout.course.push import Push
from heldout.course.settings import load_course
from heldout.model.people import describe
from heldout.model.text import count, number

# New marks past this many are summed up. Every mark that replaces another is listed.
LISTED_MARKS = 30


def run(name: str, yes: bool) -> int:
    course = load_course()
    course.choose(name)
    with course.locked(f"{name} in Canvas", say), course.open_gradebook() as book:
        canvas = find_in_canvas(course, name, say)
        points = number(canvas.details.points_possible or 0)
        say(f'Reading "{canvas.details.name}", out of {points}, at {canvas.address}')
        push = Push(course, book, name, canvas, say, progress)
        plan = push.plan()
        news = [posting for posting in plan if posting.has_news]
        if news:
            _say_who_sees(push, news)
            _say_changes(push, news)
        needs_attention = _say_obstacles(push, plan)
        say_list("Notes", push.status.untimed(posting.student for posting in news))
        if right := sum(not (one.obstacle or one.has_news) for one in plan):
            say(f"Canvas already has the mark and the report of {count(right, 'student')}.")
        if not news:
            say("There is nothing to post.")
            return int(needs_attention)
        if not (yes or _agrees(f"Post for {count(len(news), 'student')}? [y/N] ")):
            say("Nothing was posted. To post without being asked, pass --yes.")
            return 1
        sent = [push.send(posting) for posting in progress(news, len(news), "Posting")]
    say(f"{name}: posted for {count(sum(not one.obstacle for one in sent), 'student')}.")
    return int(_say_obstacles(push, sent) or needs_attention)


def _agrees(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except EOFError:
        say()
        return False


def _say_who_sees(push: Push, news: list[Posting]) -> None:
    if seen := sum(push.is_seen_at_once(posting.student) for posting in news):
        say(
            f"Students will see their marks and reports AT ONCE ({seen} of {len(news)}). To look "
            "them over first, set the Grade Posting Policy to Manually in Canvas's gradebook, and "
            "hide the grades that are posted."
        )
    else:
        say("Students see nothing until you choose Post grades in Canvas's gradebook.")


def _say_changes(push: Push, news: list[Posting]) -> None:
    people = push.status.people
    if new := [one for one in news if one.before is None]:
        scores = [one.score for one in new]
        say(f"New marks ({len(new)}), from {number(min(scores))} to {number(max(scores))}")
        if len(new) <= LISTED_MARKS:
            say_table([(describe(one.student, people), number(one.score)) for one in new])
    changed = [
        f"{describe(one.student, people)}: {number(one.before)} to {number(one.score)}"
        for one in news
        if one.before is not None and one.before != one.score
    ]
    say_list("Changed marks", changed)
    if reports := sum(bool(one.report) for one in news):
        say(f"Reports to attach as comments: {reports}")
    waived = [one.student for one in news if one.waives]
    say_students("Late, so Canvas is told to take no penalty of its own", waived, people)
    late = [one.student for one in news if push.is_late_in_canvas(one.student) and not one.waives]
    say_students("Late, with no penalty here: Canvas's own late policy applies", late, people)


def _say_obstacles(push: Push, postings: list[Posting]) -> bool:
    """Returns whether any needs attention."""
    people, held = push.status.people, defaultdict(list)
    for posting in postings:
        if posting.obstacle:
            held[posting.obstacle].append(posting)
    for obstacle, own in held.items():
        title = f"Not posted. {obstacle}"
        if len({one.detail for one in own}) > 1 or (own[0].detail and len(own) == 1):
            say_list(title, [f"{describe(one.student, people)}: {one.detail}" for one in own])
        else:
            title = f"{title}. {own[0].detail}".rstrip(". ")
            say_students(title, [one.student for one in own], people)
    return bool(held.keys() - {EXCUSED})
