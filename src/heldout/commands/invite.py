"""`heldout invite`."""

from pathlib import Path

from heldout.commands.terminal import say, say_list
from heldout.course.invite import EVERYONE, invite
from heldout.course.settings import load_course
from heldout.model.text import count


def run(
    url: str, output: Path, roster: Path | None, staff: list[str] | None, replace: list[str] | None
) -> int:
    done = invite(load_course(), url, output, roster, staff or [], replace or [])
    parts = [count(len(done.new), "new link")]
    parts += [f"{len(done.replaced)} replaced"] if done.replaced else []
    kept = len(done.links) - len(done.new) - len(done.replaced)
    parts += [f"{kept} as before"] if kept else []
    say(f"{output}: {', '.join(parts)}.")
    say_list("Notes", done.notices)
    if done.unlisted:
        say(
            f"It lacks {count(done.unlisted, 'link')} from before. Those still work, and cannot be "
            f"shown again. For a lost one add --replace WHO, or --replace {EVERYONE}."
        )
    say("A link signs its holder in, so send each person only their own.")
    return 0
