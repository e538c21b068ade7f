"""PostgreSQL's advisory locks, which lock a name instead of a row."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from core.hashing import lock_number
from core.precompiled import planned_once


def lock(*parts: str) -> None:
    """Holds a named lock until the transaction ends."""
    with planned_once(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s)", [lock_number(*parts)])


@contextmanager
def session_lock(*parts: str) -> Iterator[None]:
    """Holds a named lock across transactions."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [lock_number(*parts)])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [lock_number(*parts)])
