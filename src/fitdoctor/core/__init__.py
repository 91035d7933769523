"""Frozen result types, metrics and exceptions."""
