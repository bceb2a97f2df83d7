"""The charts of each kind of result."""
