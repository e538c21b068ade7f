"""Reading and writing JSON, CSV and times."""
