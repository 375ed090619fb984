"""The hooks and fixtures that pytest loads."""
