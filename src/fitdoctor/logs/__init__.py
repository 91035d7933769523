"""`triage` and `fitdoctor curve`. Its modules are internal: import their names from `fitdoctor`."""
