"""HTTP in both directions: outgoing calls, request limits and error answers."""
