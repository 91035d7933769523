"""Reading files, checking inputs, column roles and demo data."""
