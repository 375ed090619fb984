"""`student` and `reference`: a notebook's names, used from the grader's process."""

import builtins
import contextlib
import copy
import functools
import hashlib
import io
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import cloudpickle
from msgspec import msgpack

from heldout.grading.handles import Link, Remote, is_instance, is_subclass, refuse, remote_for
from heldout.grading.verdicts import Verdict, explain, notebook_error
from heldout.grading.work import Side
from heldout.model.results import Outcome
from heldout.sandbox.child.forbidden import exemption_for
from heldout.sandbox.protocol import Access, Raised, Refused, Reply, Returned
from heldout.sandbox.supervisor import Fault, TimedOut
from heldout.values.describe import as_code, describe
from heldout.values.kinds import Handle
from heldout.values.wire import Malformed, decode

_MAX_ENDING = 2**20
_MAX_ARGUMENT, _MAX_PASTED = 60, 300
_MAX_STEPS = 2000
_MAX_MEMORY = 10_000
Arguments = tuple[tuple[Any, ...], dict[str, Any]]
# The encoded value, or words for anything else. None where it is too large to keep.
Ending = bytes | str | None


@dataclass
class Step:
    """One use of the notebook's code, and what came of it."""

    root: str
    subject: str
    arguments: Arguments | None
    ending: Ending = None
    # The grader's own text for the call.
    shown: str = ""

    @property
    def call(self) -> str:
        if self.arguments is None:
            return self.subject
        args, kwargs = self.arguments
        # Long code is of use only in a call that can be pasted whole.
        is_whole = all(_pasted(one, _MAX_PASTED) for one in (*args, *kwargs.values()))
        most = _MAX_PASTED if is_whole else _MAX_ARGUMENT
        shown = [_brief(arg, most) for arg in args]
        shown += [f"{name}={_brief(value, most)}" for name, value in kwargs.items()]
        return f"{self.subject}({', '.join(shown)})"


def _pasted(argument: Any, most: int) -> str | None:
    return None if isinstance(argument, Remote) else as_code(argument, most)


def _brief(argument: Any, most: int = _MAX_PASTED) -> str:
    """An argument as code to paste where that is short, and otherwise its kind and size."""
    if code := _pasted(argument, most):
        return code
    text = describe(argument, _MAX_ARGUMENT + 1)
    is_whole = len(text) <= _MAX_ARGUMENT and "…" not in text
    if is_whole or isinstance(argument, Remote):
        return text
    kind = type(argument).__name__.replace("ndarray", "array")
    if shape := getattr(argument, "shape", None):
        return f"<{kind} of {'×'.join(map(str, shape))}>"
    return f"<{kind} of {len(argument)}>" if isinstance(argument, Collection) else f"<{kind}>"


class Failure(NamedTuple):
    """A test's first wrong result, and how far the test had come."""

    verdict: Verdict
    steps: int
    last_result: object


class Conversation:
    """One test's dealings with one side."""

    def __init__(self, side: Side, graders_folder: Path, forbid: tuple[str, ...] = ()) -> None:
        # Whether the test goes on past a wrong result, so that hints rest on all of its inputs.
        self.goes_on = False
        self.failure: Failure | None = None
        self.is_choice = False
        # Whether a check of something else has failed on a wrong result.
        self.needs_right_result = False
        self.shown = ""
        self.side, self.graders_folder = side, graders_folder
        self.steps: list[Step] = []
        # `...` when the last step gave no value.
        self.last_result: object = ...
        self._forbid = forbid
        if forbid:
            self._forbid += _exemptions(graders_folder.parent / "source")
        self._remotes: dict[int, Remote] = {}
        self._is_reference = side.memory is not None
        # The reference starts afresh, so that a reply depends only on the test's requests so far.
        self._session = copy.copy(side.session) if self._is_reference else side.session
        self._history = hashlib.sha256()
        # Requests that were answered from memory, and that the reference has yet to see.
        self._spared: list[Access] = []
        _replace_builtins(graders_folder)

    def read(self, link: Link, attribute: str | None = None) -> Any:
        __tracebackhide__ = True
        step = Step(link.root, _dotted(link, attribute), None)
        return self._take(step, Access(link.target, attribute, forbid=self._forbid))

    def call(
        self, link: Link, args: tuple[Any, ...], kwargs: dict[str, Any], echo: bool = False
    ) -> Any:
        __tracebackhide__ = True
        step = Step(link.root, link.subject, (args, kwargs), shown=self.shown)
        pickled = self._pickle(step.arguments)
        return self._take(step, Access(link.target, None, pickled, self._forbid, echo))

    def assign(self, link: Link, attribute: str | None, value: object) -> None:
        __tracebackhide__ = True
        step = Step(link.root, f"{_dotted(link, attribute)} = {_brief(value)}", None)
        pickled = self._pickle(value)
        self._change(step, Access(link.target, attribute, forbid=self._forbid, assign=pickled))

    def delete(self, name: str) -> None:
        """Is no step, since `monkeypatch` does it after the test's last call."""
        __tracebackhide__ = True
        self._leave_session()
        self._returned(Access(name, "__delete__"), Step(name, name, None))

    def operate(self, link: Link, method: str, operands: tuple[Any, ...]) -> Any:
        """Applies the operator or built-in function that a special method stands behind."""
        __tracebackhide__ = True
        step = Step(link.root, _dotted(link, method), (operands, {}))
        request = Access(link.target, method, self._pickle(step.arguments), self._forbid)
        if method in ("__setitem__", "__delitem__", "__delattr__"):
            return self._change(step, request)
        return self._take(step, request)

    def ask_about(self, link: Link, question: str, operand: object) -> bool:
        """Is no step, so the report still shows the call that gave the object."""
        __tracebackhide__ = True
        step = Step(link.root, link.subject, None)
        request = Access(link.target, question, self._pickle(((operand,), {})), self._forbid)
        return self._value(self._returned(request, step), step) is True

    def defines(self, name: str) -> bool:
        __tracebackhide__ = True
        return not isinstance(self._reply(Access(name), Step(name, name, None)), Raised)

    def fail(self, verdict: Verdict) -> None:
        __tracebackhide__ = True
        if not self.goes_on:
            raise verdict
        self.failure = self.failure or Failure(verdict, len(self.steps), self.last_result)

    def is_grader(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename.startswith(str(self.graders_folder))

    def solution_defines(self, function: str) -> bool:
        origins = [cell.origin for cell in self.side.runtime.cells if cell.origin]
        return any(re.search(rf"\bdef +{function}\b", origin.source) for origin in origins)

    def refusal(self, message: str, advice: str) -> Verdict:
        return self._worded(Verdict(Outcome.FAILED, message, advice=advice))

    def _change(self, step: Step, request: Access) -> None:
        __tracebackhide__ = True
        self._leave_session()
        self._take(step, request)
        self.last_result = ...

    def _leave_session(self) -> None:
        """This test keeps the changed notebook, and the next one gets a fresh copy."""
        self.side.session = copy.copy(self._session)

    def _take(self, step: Step, request: Access) -> Any:
        __tracebackhide__ = True
        # Past the limit only the latest step is kept, for the report.
        if len(self.steps) > _MAX_STEPS:
            self.steps.pop()
        self.steps.append(step)
        self.last_result = ...
        data = self._returned(request, step)
        value = self.last_result = self._value(data, step)
        if isinstance(value, Remote):
            step.ending = "an object"
        elif len(data) <= _MAX_ENDING:
            step.ending = data
        return value

    def _value(self, data: bytes, step: Step) -> Any:
        __tracebackhide__ = True
        subject = step.subject if step.arguments is None else f"{step.subject}(…)"

        def remote(handle: Handle) -> Remote:
            """One object has one handle, so that `is` works."""
            link = Link(self, handle.id, step.root, subject)
            if handle.id not in self._remotes:
                self._remotes[handle.id] = remote_for(handle, link)
            known = self._remotes[handle.id]._link
            # Hints and reports credit the name that gave it last.
            if known.root != link.root:
                known.root, known.subject = link.root, link.subject
            return self._remotes[handle.id]

        try:
            return decode(data, remote)
        except Malformed as error:
            verdict = Verdict(Outcome.FAILED, f"Your result cannot be read: {error}")
            raise self._worded(verdict) from None

    def _returned(self, request: Access, step: Step) -> bytes:
        __tracebackhide__ = True
        reply = self._reply(request, step)
        if isinstance(reply, Returned):
            return reply.value
        if not isinstance(reply, Raised):
            step.ending = reply.reason if isinstance(reply, Refused) else "The reply was garbled."
            raise self._worded(Verdict(Outcome.FAILED, step.ending))
        step.ending = f"{reply.error.ename}: {reply.error.evalue}"
        is_lookup = isinstance(request.target, str)
        runtime = self.side.runtime
        above = runtime.cells[: runtime.place_of(self._session.grade_id)]
        verdict = self._worded(explain(reply, step.subject, is_lookup, above))
        if is_lookup or verdict.outcome is Outcome.NOT_ATTEMPTED:
            raise verdict
        raise notebook_error(reply.builtin, reply.error.evalue, verdict)

    def _reply(self, request: Access, step: Step) -> Reply:
        __tracebackhide__ = True
        memory = self.side.memory
        if memory is None:
            return self._ask(request, step)
        self._history.update(msgpack.encode(request))
        key = self._history.digest()
        if key in memory:
            self._spared.append(request)
            return memory[key]
        while self._spared:
            self._ask(self._spared.pop(0), step)
        reply = self._ask(request, step)
        if isinstance(reply, Returned) and len(memory) < _MAX_MEMORY:
            memory[key] = reply
        return reply

    def _ask(self, request: Access, step: Step) -> Reply:
        __tracebackhide__ = True
        try:
            return self.side.runtime.ask(self._session, request)
        except Fault as fault:
            step.ending = str(fault)
            outcome = Outcome.TIMED_OUT if isinstance(fault, TimedOut) else Outcome.ERROR
            if self._is_reference:
                outcome = Outcome.GRADER_ERROR
            raise self._worded(Verdict(outcome, f"`{step.subject}` was stopped. {fault}")) from None

    def _worded(self, verdict: Verdict) -> Verdict:
        if self._is_reference:
            # pytest shows the instructor the solution's own words. A student must not see them.
            verdict.msg = f"In the reference: {verdict.msg}"
            verdict.message, verdict.traceback = "Your result could not be checked.", ""
        return verdict

    def _pickle(self, value: object) -> bytes:
        buffer = io.BytesIO()
        _Pickler(buffer, self).dump(value)
        return buffer.getvalue()


def _dotted(link: Link, attribute: str | None) -> str:
    return link.subject if attribute is None else f"{link.subject}.{attribute}"


@functools.cache
def _exemptions(source_folder: Path) -> tuple[str, ...]:
    """`forbid` takes the instructor's own modules for libraries."""
    return tuple(exemption_for(path) for path in source_folder.rglob("*.py") if path.is_file())


class Namespace:
    """The global names of a notebook."""

    __conversation: Conversation

    def __init__(self, conversation: Conversation) -> None:
        object.__setattr__(self, "_Namespace__conversation", conversation)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__conversation.read(Link(self.__conversation, name, name, name))

    def __setattr__(self, name: str, value: object) -> None:
        __tracebackhide__ = True
        self.__conversation.assign(Link(self.__conversation, name, name, name), None, value)

    def __delattr__(self, name: str) -> None:
        __tracebackhide__ = True
        self.__conversation.delete(name)

    def __contains__(self, name: str) -> bool:
        return self.__conversation.defines(name)


def conversation_of(namespace: Namespace) -> Conversation:
    conversation: Conversation = vars(namespace)["_Namespace__conversation"]
    return conversation


def _has_attribute(value: object, name: str, /) -> bool:
    __tracebackhide__ = True
    if isinstance(value, Remote):
        return value._link.conversation.ask_about(value._link, "hasattr", name)
    return name in value if isinstance(value, Namespace) else hasattr(value, name)


# Python lets no object answer these for itself.
_BUILTINS = {"isinstance": is_instance, "issubclass": is_subclass, "hasattr": _has_attribute}


@functools.cache
def _replace_builtins(graders_folder: Path) -> None:
    """In the graders' modules only. On anything but a handle or a notebook they act as usual."""
    for module in list(sys.modules.values()):
        if _is_in(graders_folder, module):
            for name, function in _BUILTINS.items():
                vars(module).setdefault(name, function)


def _is_in(folder: Path, module: object) -> bool:
    return str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, buffer: io.BytesIO, conversation: Conversation) -> None:
        super().__init__(buffer)
        self._conversation = conversation

    def persistent_id(self, value: object) -> str | int | None:
        if not isinstance(value, Remote):
            return None
        if value._link.conversation is not self._conversation:
            refuse(
                value,
                "A handle goes back only to its own notebook, in the same test. "
                "Give `student` and `reference` each their own, or pass a plain value.",
            )
        return value._link.target

    def reducer_override(self, value: object) -> object:
        if isinstance(value, type | FunctionType):
            for name, function in _BUILTINS.items():
                if value is function:
                    return getattr, (builtins, name)
            # A worker cannot import a grader, so a class or function from one travels whole.
            module = sys.modules.get(value.__module__)
            if _is_in(self._conversation.graders_folder, module):
                with contextlib.suppress(ValueError):
                    cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)
