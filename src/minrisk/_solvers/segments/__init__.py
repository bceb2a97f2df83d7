"""Limits across segments: each takes a rule of its own, or all take the same one."""
