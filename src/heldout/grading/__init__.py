"""Grading a submission as a function, on this machine or a cluster."""
