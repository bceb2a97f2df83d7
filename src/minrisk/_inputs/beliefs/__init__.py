"""What `bayes` is given: a belief about each row's outcome, and a loss."""
