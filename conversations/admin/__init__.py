from conversations.admin import conversations, leads

__all__ = ["conversations", "leads"]
