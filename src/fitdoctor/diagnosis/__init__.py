"""`diagnose` and the curves. Its modules are internal: import their names from `fitdoctor`."""
