"""One module per command: arguments in, one API call, output out."""
