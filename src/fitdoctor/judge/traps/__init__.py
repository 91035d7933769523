"""Checks for data that makes a diagnosis lie. None of them reads the target of a test row."""
