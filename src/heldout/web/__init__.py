"""The marking pages."""
