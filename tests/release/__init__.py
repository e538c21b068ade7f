"""What release 0.1.0 (commit 3568577) left with its users, and every later release must still honour.

The expected values here were produced by that release. When a test fails, fix the code and keep the value.
"""
