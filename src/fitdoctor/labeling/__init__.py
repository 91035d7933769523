"""Which rows to label next. Its modules are internal: import their names from `fitdoctor`."""
