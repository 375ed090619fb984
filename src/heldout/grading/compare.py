"""The `compare` fixture."""

import re
from dataclasses import dataclass, replace
from typing import Any

from heldout.grading.remote import Namespace, arguments_after
from heldout.grading.verdicts import Verdict
from heldout.model.results import Outcome
from heldout.values.describe import describe
from heldout.values.difference import difference
from heldout.values.handle import Handle
from heldout.values.kinds import is_pandas

_SAY_WHETHER_BY_LABEL = (
    "The reference is a Series with labels. Say how to match it: compare.using(by_label=True) if "
    "the labels count and their order does not, or by_label=False if the order counts."
)


@dataclass(frozen=True)
class Compare:
    """Checks the student's results against the reference's."""

    _student: Namespace
    _reference: Namespace
    _rtol: float = 1e-6
    _atol: float = 1e-9
    _part: int | str | None = None
    _by_label: bool | None = None

    def __call__(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        """Both functions give the same result. Returns the student's."""
        __tracebackhide__ = True
        got = self._function(name)(*args, **kwargs)
        self.values(got, getattr(self._reference, name)(*args, **kwargs))
        return got

    def using(
        self,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        part: int | str | None = None,
        by_label: bool | None = None,
    ) -> "Compare":
        """The same with another tolerance, for one part of the result, or with rows by label."""
        changes: dict[str, Any] = {"rtol": rtol, "atol": atol, "part": part, "by_label": by_label}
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
        got = self._answer(name)
        if _options(got) != _options(getattr(self._reference, name)):
            raise Verdict(
                Outcome.FAILED, f"Your choice, {describe(got, 40)}, is not the right one."
            )

    def values(self, got: Any, expected: Any, what: str = "") -> None:
        """Two values are the same. `what` names them for the student."""
        __tracebackhide__ = True
        if problem := self._difference(got, expected):
            raise Verdict(Outcome.FAILED, _about(what, problem))

    def leaves_arguments(self, name: str, /, *args: Any) -> None:
        """The result is right, and the function has not changed what it was given."""
        __tracebackhide__ = True
        self(name, *args)
        after = arguments_after(self._function(name), args)
        for position, (now, before) in enumerate(zip(after, args, strict=True), 1):
            if not isinstance(now, Handle) and (problem := difference(now, before)):
                change = _about("Afterwards it", problem)
                raise Verdict(Outcome.FAILED, f"`{name}` changed its argument {position}. {change}")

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
        self.values(got, expected)

    def _function(self, name: str) -> Any:
        __tracebackhide__ = True
        function = getattr(self._student, name)
        if not getattr(function, "is_callable", False):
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
        elif self._by_label:
            if got is not None and not (
                isinstance(got, dict) or is_pandas(got, "Series", "DataFrame")
            ):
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
        try:
            value[self._part]
        except (LookupError, TypeError):
            return False
        return not isinstance(value, str | Handle)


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


def _options(answer: object) -> set[str]:
    """Reads "b", "B)", "a, c", "a and c", "ac" and ["a", "c"] alike."""
    items = answer if isinstance(answer, list | tuple | set | frozenset) else [answer]
    text = " ".join(str(item) for item in items if isinstance(item, str | int)).casefold()
    words = set(re.findall(r"\w+", text)) - {"and", "option"}
    return {part for word in words for part in (word if re.fullmatch("[a-h]+", word) else [word])}
