"""What the commonest exceptions mean, said of the student's own line."""

import re

from heldout.model.results import Check
from heldout.model.text import line_at_fault

# For each pattern in an error's name and words: what happened, and what to look for.
_MEANINGS = {
    r"could not convert string to|invalid literal for int|resolved dtypes|ufunc.*(loop|types)|"
    r"Cannot cast array data from dtype\('<U": (
        "text meets something that takes only numbers. Look for an array that was made for "
        "numbers, or for arithmetic on labels"
    ),
    r"must have no negative elements": "a negative number meets a function that takes only counts",
    r"IndexError.*(out of bounds|out of range|out-of-bounds)": (
        "an index is past the end. Look for a value that is used as a position, or a loop that "
        "goes too far"
    ),
    r"values to unpack|same length|inconsistent numbers of samples|be broadcast|cannot reshape|"
    r"must match exactly|does not match length|same first dimension|features, but": (
        "two sizes that must agree do not. Look for a size that you took as fixed, or for a step "
        "that changed a shape"
    ),
    r"Expected (a )?2(D|-dim)|Found array with dim|too many indices|AxisError": (
        "an array has another number of dimensions than is needed there"
    ),
    r"object has no attribute|cannot be interpreted as an integer|not (subscriptable|iterable)|"
    r"has no len|unsupported operand|only integer scalar arrays|indices must be integers": (
        "a value is another kind of object than the line needs. See what the exercise says that "
        "your function may be given"
    ),
    r"KeyError": "a key or label is asked for that this input does not have",
    r"NameError|UnboundLocalError": "a name is used that has not been given a value by then",
    r"ZeroDivisionError": "a number is divided by zero",
    r"NotFittedError": "a model is used before it has been fitted",
}


def meaning_of(crash: Check, definition: str) -> tuple[str, str] | None:
    """The line of the definition at which it came, and the words. No text is from the run."""
    line = line_at_fault(crash.traceback, definition)
    words = (words for pattern, words in _MEANINGS.items() if re.search(pattern, crash.message))
    return (line, meaning) if line and (meaning := next(words, None)) else None
