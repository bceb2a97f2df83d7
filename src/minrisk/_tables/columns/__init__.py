"""A table of any origin, and how its cells become numbers or categories."""
