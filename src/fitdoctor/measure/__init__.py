"""Splits, curves, and the one runner of fits."""
