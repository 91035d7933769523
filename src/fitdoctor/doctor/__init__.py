"""The method's steps as public functions, and the results that they return."""
