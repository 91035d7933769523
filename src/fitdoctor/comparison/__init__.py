"""Whether a change helped. Its modules are internal: import their names from `fitdoctor`."""
