"""Plain values: how they cross the boundary, and how two of them differ."""
