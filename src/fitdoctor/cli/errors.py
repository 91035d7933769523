def errors() -> None:
    """Read the errors of predictions made by any framework."""
