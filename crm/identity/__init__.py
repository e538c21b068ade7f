"""Telling whether two records are one person. docs/identity.md gives the rules, and `crm.resolver` applies them."""
