"""`tune` and `fitdoctor predict`. Its modules are internal: import their names from `fitdoctor`."""
