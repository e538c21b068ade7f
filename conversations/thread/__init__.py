"""The only code that changes a conversation. Start with `edit.py`."""
