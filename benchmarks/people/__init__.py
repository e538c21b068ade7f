"""Invented people whose true identities are known, sent through a hub to see whom it takes them for."""
