"""nbgrader's gradebook, with heldout's own tables in it. All SQL is here."""
