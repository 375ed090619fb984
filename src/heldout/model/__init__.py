"""Plain types that every part shares."""
