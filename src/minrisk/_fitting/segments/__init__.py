"""Rules under limits across segments: the same for all of them, or each with its own."""
