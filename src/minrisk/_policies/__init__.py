"""The rules, their JSON file and their SQL."""
