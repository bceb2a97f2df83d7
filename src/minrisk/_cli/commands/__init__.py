"""One module per command. Each defines `command`, and imports nothing heavy until it runs."""
