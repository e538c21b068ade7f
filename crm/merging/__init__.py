"""Making one lead of two: when not to, how, and how to undo it."""
