"""Running a notebook in a confined process, and calling into it."""
