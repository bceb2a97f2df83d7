"""The charts of a fit of cuts, and what they know of it."""
