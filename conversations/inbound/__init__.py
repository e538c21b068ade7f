"""A message's way in: from a webhook or a mailbox into its conversation."""
