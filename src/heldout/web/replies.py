"""The answer to a check or a hand-in: worded once, for the page, the notebook and the terminal."""

from msgspec import Struct

from heldout.course.checking import CheckedAnswer, CheckedWork
from heldout.course.handins import KeptAttempt, Received, cost_of
from heldout.course.publish import Offer
from heldout.model.practice import Finding, Remark
from heldout.model.text import count, printable, shorten

SIGNS = {Finding.PASSED: "full", Finding.FAILED: "none", Finding.BLANK: "blank"}


class Block(Struct):
    sign: str
    title: str
    outcome: str
    remarks: list[Remark] = []
    aside: str = ""


class Worded(Struct):
    blocks: list[Block]
    footer: list[Remark]
    is_well: bool = True

    def is_open(self, block: Block) -> bool:
        return len(self.blocks) == 1 or block.sign != "full"

    @property
    def text(self) -> str:
        lines = []
        for block in self.blocks:
            lines.append(
                f"{block.title}: {block.outcome}" + f" ({block.aside})" * bool(block.aside)
            )
            remarks = block.remarks if self.is_open(block) else []
            lines += [f"  {remark.as_text}" for remark in remarks]
        return printable("\n".join([*lines, "", *(remark.text for remark in self.footer)]).strip())


def word_check(work: CheckedWork, offer: Offer, current: KeptAttempt | None) -> Worded:
    footer = [Remark("quiet", repair) for repair in work.repairs]
    if offer.shows_marks:
        footer.append(Remark("quiet", "This is practice. It does not change your mark."))
    elif current and work.is_handed_in:
        footer.append(Remark("quiet", "These are the answers that you have handed in."))
    else:
        state = "This is not handed in yet."
        if current:
            when = f" on {offer.clock(current.time)}" if current.time else ""
            state += f" What counts is the different version that you handed in{when}."
        due = offer.lateness.due
        state += f" It {'was' if due < offer.now else 'is'} due {offer.clock(due)}." if due else ""
        footer.append(Remark("alert", state))
    tested = [answer.shown.finding for answer in work.answers if answer.can_pass]
    if len(tested) > 1:
        tally = f"{tested.count(Finding.PASSED)} of {len(tested)} exercises have passed."
        footer.insert(0, Remark("plain", tally))
    done = (Finding.PASSED, Finding.WRITTEN, Finding.CHOICE)
    is_well = all(answer.shown.finding in done for answer in work.answers)
    return Worded([_block(answer, offer) for answer in work.answers], footer, is_well)


def _block(answer: CheckedAnswer, offer: Offer) -> Block:
    shown, allowance = answer.shown, answer.allowance
    sign, remarks = SIGNS.get(shown.finding, "waiting"), shown.remarks
    block = Block(sign, shown.title, shown.finding.value, remarks)
    if answer.unchanged_since:
        since = offer.clock(answer.unchanged_since)
        text = f"Your answer is as it was on {since}, so this is that result, and cost nothing."
        remarks.append(Remark("quiet", text))
    if allowance and allowance.next_at:
        block.aside = f"no checks left until {offer.clock(allowance.next_at)}"
    elif allowance:
        block.aside = f"{count(allowance.left, 'check')} left today"
    return block


def word_receipt(received: Received, offer: Offer) -> Worded:
    attempt, upload = received.attempt, received.upload
    when = offer.clock(attempt.time, exact=True) if attempt.time else "collected by staff"
    block = Block("full", f"{offer.name} is handed in", when, aside=f"receipt {attempt.digest}")
    remarks = block.remarks
    if not received.receipt:
        remarks.append(Remark("plain", "You had handed in these very files, so their time stands."))
    if attempt.lateness.days:
        remarks.append(Remark("alert", f"It is {cost_of(attempt.lateness)}."))
    elif attempt.lateness.handed_in:
        remarks.append(Remark("plain", "It is on time."))
    blank = [answer.title for answer in upload.answers if answer.finding is Finding.BLANK]
    if blank and len(blank) == len(upload.answers):
        text = "It holds no answers. If you did the work, save it and hand in that copy."
        remarks.append(Remark("alert", text))
    elif blank:
        titles = shorten("; ".join(dict.fromkeys(blank)), 240)
        remarks.append(Remark("alert", f"{count(len(blank), 'exercise')} with no answer: {titles}"))
    remarks += [Remark("alert", f"{name} is not handed in yet.") for name in upload.missing]
    if offer.partners and not offer.is_in_doubt:
        remarks.append(Remark("plain", f"It counts for {', '.join(offer.partners)} too."))
    names = (f"{name} (from before)" if name in upload.carried else name for name in upload.files)
    remarks.append(Remark("quiet", f"From {offer.student}: {', '.join(sorted(names))}"))
    return Worded([block], [])
