"""The `compare` fixture."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from heldout.grading.remote import Namespace, conversation_of
from heldout.grading.verdicts import Verdict
from heldout.model.results import Outcome
from heldout.values.describe import describe
from heldout.values.difference import difference
from heldout.values.kinds import Handle, Kind, as_series_like, is_pandas, kind_of, plain
from heldout.values.wording import ROOT

_SAY_WHETHER_BY_LABEL = (
    "The reference is a Series with labels. Say how to match it: compare.using(by_label=True) if "
    "the labels count and their order does not, or by_label=False if the order counts."
)
_BRACKETS = "()[]{}'\"`"
_LETTERS = re.compile(r"[a-h]([/+]?[a-h])*")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?")


@dataclass(frozen=True)
class Compare:
    """Checks the student's results against the reference's."""

    _student: Namespace
    _reference: Namespace
    _rtol: float = 1e-6
    _atol: float = 1e-9
    _part: int | str | None = None
    _by_label: bool | None = None
    _names: Mapping[str, str] = field(default_factory=dict)
    _shown: str = ""

    def __call__(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Both functions give the same result. Returns the student's."""
        __tracebackhide__ = True
        function, talk = self._function(name), conversation_of(self._student)
        talk.shown = self._shown
        try:
            got = function(*args, **kwargs)
        finally:
            talk.shown = ""
        if problem := self._difference(got, getattr(self._reference, name)(*args, **kwargs)):
            self._fail(self._with_part_named(name, problem))
        return got

    def using(
        self,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        part: int | str | None = None,
        by_label: bool | None = None,
        names: Mapping[str, str] | None = None,
        shown: str | None = None,
    ) -> "Compare":
        """The same with another tolerance, for one part, by label, or with other words."""
        changes: dict[str, Any] = {"rtol": rtol, "atol": atol, "part": part, "by_label": by_label}
        changes |= {"names": names, "shown": shown}
        return replace(self, **{f"_{key}": new for key, new in changes.items() if new is not None})

    def variable(self, name: str) -> Any:
        """Both variables hold the same value. Returns the student's."""
        __tracebackhide__ = True
        got = self._answer(name)
        self.values(got, getattr(self._reference, name), f"`{name}`")
        return got

    def choice(self, name: str) -> None:
        """Both variables name the same options. The key is never shown."""
        __tracebackhide__ = True
        conversation_of(self._student).is_choice = True
        got = self._answer(name)
        if _options(got) != _options(getattr(self._reference, name)):
            raise Verdict(
                Outcome.FAILED, f"Your choice, {describe(got, 40)}, is not the right one."
            )

    def values(self, got: Any, expected: Any, what: str = "") -> None:
        """Two values are the same. `what` names them for the student."""
        __tracebackhide__ = True
        if problem := self._difference(got, expected):
            self._fail(_about(what, problem))

    def credit(self, share: float, reason: str) -> None:
        """Below 1, the test ends here with that share of its weight, and shows the reason."""
        __tracebackhide__ = True
        if not share >= 1:
            verdict = Verdict(Outcome.FAILED, reason)
            verdict.credit = math.floor(100 * share + 1e-9) / 100 if share > 0 else 0
            raise verdict

    def leaves_arguments(self, name: str, /, *args: Any) -> None:
        """The result is right, and the function has not changed what it was given."""
        __tracebackhide__ = True
        link = self._function(name)._link
        after = link.conversation.call(link, args, {}, echo=True)
        for position, (now, before) in enumerate(zip(after, args, strict=True), 1):
            if not isinstance(now, Handle) and (problem := difference(now, before)):
                change = re.sub(f"^(The result|{ROOT})", "Afterwards, it", problem)
                raise Verdict(Outcome.FAILED, f"`{name}` changed its argument {position}. {change}")
        self._also_right(lambda: self(name, *args))

    def _also_right(self, check: Callable[[], object]) -> None:
        """Otherwise a constant would pass. The check's title then says what it failed on."""
        __tracebackhide__ = True
        talk = conversation_of(self._student)
        talk.needs_right_result = True
        check()
        talk.needs_right_result = talk.failure is not None

    def unaffected(
        self, name: str, args: tuple[Any, ...], changed_args: tuple[Any, ...], *, because: str
    ) -> None:
        """The result is right for `args`, and stays the same for `changed_args`."""
        __tracebackhide__ = True
        function, reference = self._function(name), getattr(self._reference, name)
        # Both calls come first: a leak explains a wrong value better than the value does.
        changed, got = function(*changed_args), function(*args)
        expected = reference(*args)
        if self._difference(reference(*changed_args), expected):
            raise Verdict(Outcome.GRADER_ERROR, "The solution's result changes too.")
        is_comparable = self._has_part(got) and not self._difference(got, got)
        if is_comparable and self._difference(changed, got):
            raise Verdict(Outcome.FAILED, because)
        self._also_right(lambda: self.values(got, expected))

    def _fail(self, message: str) -> None:
        __tracebackhide__ = True
        conversation_of(self._student).fail(Verdict(Outcome.FAILED, message))

    def _with_part_named(self, function: str, problem: str) -> str:
        for path in sorted(self._names, key=len, reverse=True):
            name, bracket, steps = path.partition("[")
            pattern = re.escape(bracket + steps).replace(r"\{\}", r"([^\]]+)")
            found = re.match(rf"{ROOT}{pattern}((?:\[[^\]]+\])*)", problem)
            if name == function and found:
                *keys, within = found.groups()
                part = self._names[path].format(*keys)
                subject = f"Item {within} of {part}" if within else part[:1].upper() + part[1:]
                return subject + problem[found.end() :]
        return problem

    def _function(self, name: str) -> Any:
        __tracebackhide__ = True
        function = getattr(self._student, name)
        if not callable(function):
            what = describe(function, 60)
            raise Verdict(Outcome.FAILED, f"`{name}` should be a function, but it is {what}.")
        return function

    def _answer(self, name: str) -> Any:
        __tracebackhide__ = True
        got = getattr(self._student, name)
        is_empty = got is None or (isinstance(got, str) and not got.strip(" ?."))
        if is_empty and self._difference(got, getattr(self._reference, name)):
            raise Verdict(Outcome.NOT_ATTEMPTED, f"`{name}` has no answer yet.")
        return got

    def _difference(self, got: Any, expected: Any) -> str | None:
        if self._part is not None and self._has_part(got):
            got, expected = self._only_part(got), self._only_part(expected)
        elif self._by_label and kind_of(expected) not in (Kind.NUMBER, Kind.TEXT, Kind.MISSING):
            got = as_series_like(got, expected)
            is_labelled = isinstance(got, dict) or is_pandas(got, "Series", "DataFrame")
            if got is not None and not is_labelled:
                return f"The result should have labels, but it is {describe(got, 80)}."
            got, expected = _by_label(got), _by_label(expected)
        elif self._by_label is None and is_pandas(expected, "Series") and _has_labels(expected):
            raise Verdict(Outcome.GRADER_ERROR, _SAY_WHETHER_BY_LABEL)
        return difference(got, expected, rtol=self._rtol, atol=self._atol)

    def _only_part(self, value: Any) -> Any:
        """The part stays under its key, so that a message says where in the result it lies."""
        part = value[self._part]
        return {self._part: _by_label(part) if self._by_label else part}

    def _has_part(self, value: Any) -> bool:
        if self._part is None:
            return True
        if isinstance(value, str | Handle):
            return False
        try:
            value[self._part]
        except (LookupError, TypeError):
            return False
        return True


def _about(what: str, problem: str) -> str:
    if not what:
        return problem
    if problem.startswith("The result"):
        return what + problem.removeprefix("The result")
    return f"{what}: {problem}"


def _has_labels(value: Any) -> bool:
    """Whether its index is more than row numbers."""
    if not is_pandas(value, "Series", "DataFrame"):
        return False
    return value.index.dtype.kind not in "iu" or any(value.index.names)


def _by_label(value: Any) -> Any:
    if not is_pandas(value, "Series", "DataFrame") or not value.index.is_unique:
        return value
    return value.to_dict("index") if is_pandas(value, "DataFrame") else value.to_dict()


def _options(answer: object) -> set[object]:
    """Reads "b", "B)", "a, c", "a and c", "ac" and ["a", "c"] alike, and so 0.5 and "0.50"."""
    answer = plain(answer)
    kind = kind_of(answer)
    if kind in (Kind.SEQUENCE, Kind.SET):
        return {option for item in answer for option in _options(item)}
    if kind not in (Kind.TEXT, Kind.NUMBER, Kind.MISSING):
        # It names no option, so it matches no key.
        return {object()}
    text = re.sub(r"\boptions?\b", "", str(answer).casefold())
    pieces = re.split(r"[,;&]|\band\b", text)
    return {option for piece in pieces for option in _options_in(piece)}


def _options_in(piece: str) -> Sequence[object]:
    words = [_bare(word) for word in piece.replace(")(", " ").split() if _bare(word)]
    if all(_NUMBER.fullmatch(word) for word in words):
        return [_number(word) for word in words]
    if all(len(word) == 1 and word.isalnum() for word in words):
        return words
    if _LETTERS.fullmatch(joined := "".join(words)):
        letters = re.findall("[a-h]", joined)
        # With a letter twice it is a word, such as "feed".
        if len(set(letters)) == len(letters):
            return letters
    # In any other text, signs and order count. "k-means" is "k means", though.
    return [_bare(re.sub(r"\s|(?<=[a-z])[-_](?=[a-z]{2})", "", piece))]


def _bare(text: str) -> str:
    return text.lstrip(_BRACKETS).rstrip(f"{_BRACKETS}.:")


def _number(text: str) -> float:
    """Rounded so that 0.1 + 0.2 is 0.3."""
    return int(text) if text.lstrip("+-").isdecimal() else float(f"{float(text):.12g}")
