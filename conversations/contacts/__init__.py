"""Changes to a contact that also reach their conversations: identifying, merging, importing and erasing."""
