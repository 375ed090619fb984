"""Grade Jupyter notebooks with hidden pytest graders, on top of nbgrader."""

from heldout.model.declarations import alternative, mistake

__all__ = ["alternative", "mistake"]
