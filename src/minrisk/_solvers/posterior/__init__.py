"""The costs that new rows are expected to bring, given the rows seen."""
