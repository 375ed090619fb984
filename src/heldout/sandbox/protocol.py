"""What a supervisor and its worker say to each other.

Requests are pickled. Replies are msgpack, and are checked against these types on arrival.
"""

import struct
from collections.abc import Set
from typing import Literal

from msgspec import Struct

from heldout.model.assignment import Limits

# A reply repeats its request's random token, so stray bytes in the channel show at once.
HEADER = struct.Struct("!8sQ")
# The fingerprint of a value that is too large or too odd to have one.
UNKNOWN = ""


class Setup(Struct):
    scratch: str
    limits: Limits
    seed: int


class RunCell(Struct):
    source: str
    count: int
    is_test: bool = False
    # Statements that stopped an earlier worker, by position: the error to raise in their place.
    faults: dict[int, tuple[str, str]] = {}
    # Whether it gives figures and other rich outputs, or only their text.
    shows: bool = True


class Inspect(Struct):
    # None for all, in a survey.
    names: frozenset[str] | None


class BeginCalls(Struct):
    """With `fork`, a socket follows, on which a fork of the worker takes the calls."""

    fork: bool


class EndCalls(Struct):
    """The fork has been killed. The reply says that it is gone, and that its parent is well."""


class Adopt(Struct):
    """The names in these modules count as the notebook's from here on."""

    # With the names of the answers in each.
    modules: dict[str, set[str]]


class Define(Struct):
    source: str


class Borrow(Struct):
    """Runs statements from further down for the names that they add, and keeps all the others."""

    sources: list[str]


class Access(Struct, frozen=True):
    """Reads a global or a kept object, then its attribute if any, then calls that if asked.

    An attribute with arguments names an operator.
    """

    target: str | int
    attribute: str | None = None
    # Pickled (args, kwargs).
    arguments: bytes | None = None
    forbid: tuple[str, ...] = ()
    # Reply with the positional arguments as the call left them, in place of its result.
    echo: bool = False
    # A pickled value to give to the attribute, or to the global, in place of reading it.
    assign: bytes | None = None


Request = Setup | RunCell | Inspect | BeginCalls | EndCalls | Adopt | Define | Borrow | Access
Scalar = bool | int | float | str
Metadata = dict[str, Scalar | dict[str, Scalar]]


class Stream(Struct, tag_field="output_type", tag="stream"):
    name: Literal["stdout", "stderr"]
    text: str


class Display(Struct, tag_field="output_type", tag="display_data"):
    # JSON types travel as their text, so a reply has no depth of its own.
    data: dict[str, str]
    metadata: Metadata


class CellResult(Display, tag="execute_result"):
    pass


class Error(Struct, tag_field="output_type", tag="error"):
    ename: str
    evalue: str
    traceback: list[str] = []

    @classmethod
    def of(cls, name: str, text: str, *frames: str) -> "Error":
        return cls(name, text, [*frames, f"{name}: {text}"])


Output = Stream | Display | CellResult | Error


class Starting(Struct, tag=True):
    """Sent before a statement, so that the supervisor knows which one to blame."""

    position: int


class Ran(Struct, tag=True):
    outputs: list[Output] = []


class Inspected(Struct, tag=True):
    """Fingerprints: of names, of each library's settings, and of the use of files and chance."""

    values: dict[str, str]
    settings: dict[str, str]
    traces: str

    def holds_for(self, other: "Inspected", names: Set[str]) -> bool:
        """Whether code that reads only these names would do the same there."""
        pairs = [(self.values.get(name), other.values.get(name)) for name in names]
        pairs += [(own, other.settings.get(name, own)) for name, own in self.settings.items()]
        return all(own == theirs != UNKNOWN for own, theirs in pairs)


class Began(Struct, tag=True):
    # The built-in and global names, but for unfinished stubs.
    defined: set[str]


class Returned(Struct, tag=True):
    value: bytes


class Raised(Struct, tag=True):
    error: Error
    # The nearest built-in class of the exception.
    builtin: str = "Exception"
    # The name that a NameError is about.
    missing: str = ""


class Refused(Struct, tag=True):
    """The request could not be met, or broke the exercise's rules."""

    reason: str


Reply = Starting | Ran | Inspected | Began | Returned | Raised | Refused
