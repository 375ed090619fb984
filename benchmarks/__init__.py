"""Speed and memory, measured through the commands that users run."""
