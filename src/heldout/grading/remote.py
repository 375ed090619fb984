"""`student` and `reference`: a notebook's names, used from the grader's process."""

import contextlib
import io
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from heldout.grading.explaining import explain
from heldout.grading.side import Side
from heldout.grading.verdicts import NOT_A_PLOT, Verdict, notebook_error
from heldout.model.results import Outcome
from heldout.plots.drawing import Drawing
from heldout.sandbox.protocol import Access, Raised, Refused, Reply, Returned
from heldout.sandbox.supervisor import Fault, TimedOut
from heldout.values.describe import describe
from heldout.values.handle import Handle
from heldout.values.wire import Malformed, decode

_MAX_REMEMBERED = 2**20
_MAX_ARGUMENT = 60
_MAX_STEPS = 2000
_MAX_MEMORY = 5000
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

    @property
    def call(self) -> str:
        if self.arguments is None:
            return self.subject
        args, kwargs = self.arguments
        named = (f"{name}={_brief(value)}" for name, value in kwargs.items())
        return f"{self.subject}({', '.join([*(_brief(arg) for arg in args), *named])})"


def _brief(argument: Any) -> str:
    """An argument in full where that is short, and otherwise its kind and size."""
    if len(text := describe(argument, _MAX_ARGUMENT + 1)) <= _MAX_ARGUMENT and "…" not in text:
        return text
    kind = type(argument).__name__.replace("ndarray", "array")
    if shape := getattr(argument, "shape", None):
        return f"<{kind} of {'×'.join(map(str, shape))}>"
    return f"<{kind} of {len(argument)}>" if isinstance(argument, Collection) else f"<{kind}>"


@dataclass
class Conversation:
    """One test's dealings with one side."""

    side: Side
    graders_folder: Path
    forbid: tuple[str, ...] = ()
    steps: list[Step] = field(default_factory=list)
    # `...` when the last step gave no value.
    last_result: object = ...

    def access(
        self,
        step: Step,
        target: str | int,
        attribute: str | None = None,
        echo: bool = False,
    ) -> Any:
        __tracebackhide__ = True
        pickler = _Pickler(self.graders_folder)
        pickled = None if step.arguments is None else pickler.dumps(step.arguments)
        request = Access(target, attribute, pickled, self.forbid, echo)
        self.steps[_MAX_STEPS:] = [step]
        self.last_result = ...
        memory = self.side.memory
        reply = (memory or {}).get(request) or self._ask(request, step)
        handles: list[Remote] = []

        def remote(handle: Handle) -> Remote:
            subject = step.subject + ("" if step.arguments is None else "(…)")
            handles.append(Remote(handle, self, step.root, subject))
            return handles[-1]

        if not isinstance(reply, Returned):
            raise self._failure(reply, step, request)
        try:
            value = decode(reply.value, remote)
        except Malformed as error:
            raise self._verdict(Outcome.FAILED, f"Your result cannot be read: {error}") from None
        is_name = pickled is None and attribute is None
        if is_name and isinstance(value, Remote):
            # By name it is found in any fork, so this reply can be remembered.
            value._target, handles = target, []
        is_repeatable = isinstance(target, str) and not handles and not pickler.has_handles
        if memory is not None and is_repeatable and len(memory) < _MAX_MEMORY:
            memory[request] = reply
        if isinstance(value, Remote):
            step.ending = "an object"
        elif len(reply.value) <= _MAX_REMEMBERED:
            step.ending = reply.value
        self.last_result = value
        return value

    def _ask(self, request: Access, step: Step) -> Reply:
        __tracebackhide__ = True
        try:
            return self.side.runtime.ask(self.side.session, request)
        except Fault as fault:
            step.ending = str(fault)
            outcome = Outcome.TIMED_OUT if isinstance(fault, TimedOut) else Outcome.ERROR
            if self.side.memory is not None:
                outcome = Outcome.GRADER_ERROR
            raise self._verdict(outcome, f"`{step.subject}` was stopped. {fault}") from None

    def _failure(self, reply: Reply, step: Step, request: Access) -> BaseException:
        if not isinstance(reply, Raised):
            step.ending = reply.reason if isinstance(reply, Refused) else "The reply was garbled."
            return self._verdict(Outcome.FAILED, step.ending)
        step.ending = f"{reply.error.ename}: {reply.error.evalue}"
        is_lookup = request.arguments is None and request.attribute is None
        verdict = self._verdict(*explain(reply, step.subject, is_lookup, self.side.runtime.cells))
        if is_lookup or verdict.outcome is Outcome.NOT_ATTEMPTED:
            return verdict
        return notebook_error(reply.builtin, reply.error.evalue, verdict)

    def _verdict(self, outcome: Outcome, message: str, traceback: str = "") -> Verdict:
        verdict = Verdict(outcome, message, traceback)
        if self.side.memory is not None:
            # pytest shows the instructor the solution's own words. A student must not see them.
            verdict.msg = f"In the reference: {verdict.msg}"
            verdict.message, verdict.traceback = "Your result could not be checked.", ""
        return verdict


class Namespace:
    """The global names of a notebook."""

    def __init__(self, conversation: Conversation) -> None:
        self.__conversation = conversation

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__conversation.access(Step(name, name, None), name)


class Remote(Handle):
    """An object that stays in the notebook's process."""

    def __init__(self, handle: Handle, conversation: Conversation, root: str, subject: str) -> None:
        super().__init__(handle.id, handle.type_name, handle.is_callable)
        self._conversation, self._root, self._subject = conversation, root, subject
        self._target: str | int = handle.id

    def _use(self, suffix: str, attribute: str | None, arguments: Arguments | None) -> Any:
        __tracebackhide__ = True
        step = Step(self._root, self._subject + suffix, arguments)
        return self._conversation.access(step, self._target, attribute)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        # NumPy and pandas probe any object for such names.
        if name.startswith("_"):
            raise AttributeError(name)
        # Otherwise a student's object could answer a grader's questions about a plot itself.
        if callable(getattr(Drawing, name, None)):
            raise Verdict(Outcome.FAILED, NOT_A_PLOT)
        return self._use(f".{name}", name, None)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        return self._use("", None, (args, kwargs))

    def __getitem__(self, key: object) -> Any:
        return self._use(".__getitem__", "__getitem__", ((key,), {}))

    def __len__(self) -> int:
        try:
            return int(self._use(".__len__", "__len__", ((), {})))
        except AttributeError as error:
            # `list()` asks for a length first, and does without one on a TypeError only.
            raise TypeError(f"{self!r} has no len()") from error

    def __iter__(self) -> Iterator[Any]:
        iterator = self._use(".__iter__", "__iter__", ((), {}))
        iterator._subject = self._subject
        while True:
            try:
                yield iterator._use(".__next__", "__next__", ((), {}))
            except Exception:
                if str(self._conversation.steps[-1].ending).startswith("StopIteration:"):
                    return
                raise

    def __bool__(self) -> bool:
        """So that `assert student.is_sorted(x)` is not met by just any object."""
        return False


def arguments_after(function: Remote, args: tuple[Any, ...]) -> Any:
    """Calls it, and gives its own copies of the arguments as it left them."""
    __tracebackhide__ = True
    step = Step(function._root, function._subject, (args, {}))
    return function._conversation.access(step, function._target, echo=True)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, graders_folder: Path) -> None:
        self._buffer = io.BytesIO()
        super().__init__(self._buffer)
        self._graders_folder = graders_folder
        self.has_handles = False

    def dumps(self, value: object) -> bytes:
        self.dump(value)
        return self._buffer.getvalue()

    def persistent_id(self, value: object) -> str | int | None:
        if not isinstance(value, Remote):
            return None
        self.has_handles = True
        return value._target

    def reducer_override(self, value: object) -> object:
        # A worker cannot import a grader, so a class or function from one travels whole.
        if isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if str(getattr(module, "__file__", "")).startswith(str(self._graders_folder)):
                with contextlib.suppress(ValueError):
                    cloudpickle.register_pickle_by_value(module)
        return super().reducer_override(value)
