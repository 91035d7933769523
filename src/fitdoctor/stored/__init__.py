"""`fitdoctor report`, which opens a stored result of any kind. Its modules are internal."""
