"""The list of conversations, the thread and its composer."""
