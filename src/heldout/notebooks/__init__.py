"""Reading, finding and repairing notebooks."""
