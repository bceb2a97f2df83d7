"""Taking actions with nothing to fit: under a given belief and loss, or under a saved policy."""
