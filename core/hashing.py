"""Short, fixed stand-ins for long keys. Stored data depends on their values, so they must never change."""

import hashlib
import uuid


def digest(*parts: str) -> uuid.UUID:
    """A fixed-size stand-in for a key too long to index."""
    joined = "\0".join(parts).encode()
    return uuid.UUID(bytes=hashlib.blake2b(joined, digest_size=16).digest())


def lock_number(*parts: str) -> int:
    return int.from_bytes(digest(*parts).bytes[:8], signed=True)
