"""Candidate changes to a model, and the search through them."""
