"""Costs, ledgers and errors: plain maths on numpy."""
