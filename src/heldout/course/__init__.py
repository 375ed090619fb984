"""The nbgrader course: its settings, folders and gradebook."""
