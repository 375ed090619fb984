"""`heldout publish`."""

from heldout.commands.terminal import say
from heldout.course import publish
from heldout.course.settings import load_course

LISTED = 30


def run(name: str, marks: bool = False, withdraw: bool = False, force: bool = False) -> int:
    course = load_course()
    course.choose(name)
    if withdraw:
        publish.withdraw(course, name, marks_only=marks)
        state = "its marks" if marks else "it"
        say(f"{name}: students no longer see {state}. All that they handed in is kept.")
        return 0
    if not marks:
        offer = publish.publish(course, name)
        due = offer.deadlines.policy.due
        when = f"It is due {offer.clock(due)}." if due else "c.Heldout.due_dates gives it no date."
        closed = f"{name} stays closed until `heldout publish {name} --marks --withdraw`."
        say(closed if offer.has_marks else f"{name} is open to students. {when}")
        return 0
    with course.locked(name, say):
        objections = publish.publish_marks(course, name, force=force)
    for kind, lines in objections.items():
        say(f"{kind} ({len(lines)}):")
        for line in [*lines[:LISTED], *["and more"] * (len(lines) > LISTED)]:
            say(f"  {line}")
    if objections and not force:
        say(f"The marks of {name} are not published. To go on all the same, add --force.")
        return 1
    say(f"{name}: students now see their marks and reports, and can no longer hand in.")
    if publish.EXTENDED in objections:
        say("Those with an extension can still hand in, and see theirs once it has ended.")
    return 0
