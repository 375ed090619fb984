"""The pytest plugin that graders are written against."""
