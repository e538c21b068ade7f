"""A reply's way out: its address, the outbox and the provider's answer."""
