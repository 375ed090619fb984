"""An object that stays in a notebook's process, as a grader sees it."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn

from heldout.grading.verdicts import NOT_A_PLOT, NotebookError
from heldout.plots.drawing import QUESTIONS
from heldout.values.kinds import Handle

if TYPE_CHECKING:
    from heldout.grading.remote import Conversation

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_COMPARISONS = "eq ne lt le gt ge"
_PASSED_ON = """
    getitem setitem delitem len iter reversed str format int float round abs neg pos invert copy
"""


@dataclass
class Link:
    """Where an object is."""

    conversation: Conversation
    # A global's name, or the number under which the worker keeps the object.
    target: str | int
    # The global that led to it, and the way from there, such as `Model(…).fit`.
    root: str
    subject: str


class Remote(Handle):
    """Each attribute that a grader names is the object's. Python finds operators on this class."""

    _link: Link

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        link: Link = object.__getattribute__(self, "_link")
        if name.startswith("_") and _is_probe(name, sys._getframe(1), link.conversation):
            return object.__getattribute__(self, name)
        value = link.conversation.read(link, name)
        # Otherwise a student's object could answer a grader's questions about a plot itself.
        if name in QUESTIONS and callable(value) and not link.conversation.solution_defines(name):
            advice = f'If this is no plot, call handle.__getattribute__("{name}")(...).'
            raise link.conversation.refusal(NOT_A_PLOT, advice)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        __tracebackhide__ = True
        self._link.conversation.assign(self._link, name, value)

    def __delattr__(self, name: str) -> None:
        __tracebackhide__ = True
        _operate(self, "__delattr__", name)

    def __repr__(self) -> str:
        # pytest and the report show a handle too, when the notebook can no longer be asked.
        if self._link.conversation.is_grader(sys._getframe(1)):
            return str(_operate(self, "__repr__"))
        return f"<{type(self).__name__} object>"

    def __bool__(self) -> bool:
        """`assert student.is_sorted(x)` is not met by just any object."""
        __tracebackhide__ = True
        truth = _operate(self, "__bool__")
        if not isinstance(truth, bool):
            refuse(self, "It has no __bool__ or __len__. Write `handle is not None`.")
        return truth

    def __contains__(self, item: object) -> bool:
        """Any object can claim to hold everything, so a yes must be borne out by its items."""
        __tracebackhide__ = True
        if _are_neighbours(self, item):
            return bool(_operate(self, "__contains__", item))
        if not _ask(self, "hasattr", "__contains__"):
            return item in _items(self)
        if not _operate(self, "__contains__", item):
            return False
        if not (_ask(self, "hasattr", "__iter__") and item in _items(self)):
            refuse(self, "To take its word for it, write handle.__contains__(item).")
        return True

    def __next__(self) -> Any:
        __tracebackhide__ = True
        try:
            return _operate(self, "__next__")
        except NotebookError as error:
            if error.builtin == "StopIteration":
                raise StopIteration from None
            raise

    def __deepcopy__(self, memo: object) -> Any:
        return _operate(self, "__deepcopy__")

    def __instancecheck__(self, value: object) -> bool:
        """Only a plain value gets here, and that is a copy without the notebook's class."""
        return False


def _is_probe(name: str, caller: FrameType, conversation: Conversation) -> bool:
    """Libraries look for special names, and NumPy would follow an `__array_interface__`."""
    if not conversation.is_grader(caller):
        return True
    # A library's compiled code has no frame of its own, so the grader must spell the name out.
    spelled = ("__dict__", *caller.f_code.co_names, *caller.f_code.co_consts)
    return name.startswith("__") and name not in spelled


def _operate(remote: Remote, method: str, *operands: object) -> Any:
    __tracebackhide__ = True
    return remote._link.conversation.operate(remote._link, method, operands)


def _ask(remote: Remote, question: str, operand: object) -> bool:
    __tracebackhide__ = True
    return remote._link.conversation.ask_about(remote._link, question, operand)


def refuse(remote: Remote, advice: str) -> NoReturn:
    """The student's fault if the solution gives a plain value here, and otherwise the grader's."""
    __tracebackhide__ = True
    link = remote._link
    message = f"`{link.subject}` should be a plain value, but is {remote!r}."
    raise link.conversation.refusal(message, advice)


def _items(remote: Any) -> Iterator[Any]:
    """As a generator, in which `in` searches here and stops at the first match."""
    return (item for item in remote)


def _are_neighbours(remote: Remote, other: object) -> bool:
    return isinstance(other, Remote) and other._link.conversation is remote._link.conversation


def _passed_on(method: str) -> Callable[..., Any]:
    def operator(self: Remote, *operands: object) -> Any:
        __tracebackhide__ = True
        return _operate(self, method, *operands)

    return operator


def _between_handles(method: str) -> Callable[..., Any]:
    """An object that is shown the expected value could claim to equal it, or to be near it."""

    def operator(self: Remote, other: object) -> Any:
        __tracebackhide__ = True
        if other is None and method in ("__eq__", "__ne__"):
            return method == "__ne__"
        if not _are_neighbours(self, other):
            advice = "An operator takes two handles from one notebook. Compare its attributes"
            refuse(self, f"{advice}, or write handle.{method}(value).")
        return _operate(self, method, other)

    return operator


# Python looks for an operator's method on the class, past `__getattribute__`.
for _name in _PASSED_ON.split():
    setattr(Remote, f"__{_name}__", _passed_on(f"__{_name}__"))
for _name in _COMPARISONS.split():
    setattr(Remote, f"__{_name}__", _between_handles(f"__{_name}__"))
for _name in _ARITHMETIC.split():
    for _method in (f"__{_name}__", f"__r{_name}__", f"__i{_name}__"):
        setattr(Remote, _method, _between_handles(_method))


def _call(self: Remote, /, *args: Any, **kwargs: Any) -> Any:
    __tracebackhide__ = True
    return self._link.conversation.call(self._link, args, kwargs)


@functools.lru_cache(maxsize=1024)
def _class_for(type_name: str, is_callable: bool) -> type[Remote]:
    """So that `type(handle).__name__` and `callable(handle)` tell the truth."""
    return type(type_name, (Remote,), {"__call__": _call} if is_callable else {})


def remote_for(handle: Handle, link: Link) -> Remote:
    remote = object.__new__(_class_for(handle.type_name, handle.is_callable))
    object.__setattr__(remote, "_link", link)
    return remote


def is_instance(value: Any, kind: Any, /) -> bool:
    __tracebackhide__ = True
    return _ask(value, "isinstance", kind) if isinstance(value, Remote) else isinstance(value, kind)


def is_subclass(value: Any, kind: Any, /) -> bool:
    __tracebackhide__ = True
    return _ask(value, "issubclass", kind) if isinstance(value, Remote) else issubclass(value, kind)
