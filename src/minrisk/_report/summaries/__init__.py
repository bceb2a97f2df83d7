"""What each result has to say, made from its figures."""
