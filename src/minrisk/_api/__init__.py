"""The verbs, and their results: a signature, a docstring, and a few calls downwards."""
