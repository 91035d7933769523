"""`check_network`. Its modules are internal: import their names from `fitdoctor`."""
