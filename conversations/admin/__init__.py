from conversations.admin import leads, threads

__all__ = ["leads", "threads"]
