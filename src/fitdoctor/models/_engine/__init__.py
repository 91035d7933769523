"""Numerics on plain arrays: solvers, layers, optimisers and schedules."""
