"""The errors that users read."""


class HeldoutError(Exception):
    """Something needs attention. The message names the file, the cause and the way out."""


class UsageError(HeldoutError):
    """The command was called wrongly."""


class NotGraded(HeldoutError):
    """A submission cannot be given a mark. The message is the reason, fit for the student."""
