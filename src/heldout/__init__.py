"""Grade Jupyter notebooks with hidden pytest graders, on top of nbgrader."""

from heldout.model.declarations import alternative, mistake

__version__ = "0.1.0"
__all__ = ["alternative", "mistake"]
