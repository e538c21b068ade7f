"""Importing many contacts, from a file or from the API. `crm.sheets` reads the files."""
