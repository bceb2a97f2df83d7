"""From checked rows to a rule and its evidence: the one way through for every verb that fits."""
