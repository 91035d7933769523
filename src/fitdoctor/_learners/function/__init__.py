"""The learner for a user's own training function."""
