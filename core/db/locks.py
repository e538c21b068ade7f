"""PostgreSQL's advisory locks, which lock a name instead of a row."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from core.db.statements import run_prepared
from core.hashing import lock_number

_TAKE_LOCKS = "SELECT count(pg_advisory_xact_lock(number)) FROM unnest((SELECT %(numbers)s::bigint[])) number"


def lock(*parts: str) -> None:
    """Holds a named lock until the transaction ends."""
    take_locks([lock_number(*parts)])


def take_locks(numbers: list[int]) -> None:
    """Takes them in the order given, and holds them until the transaction ends."""
    run_prepared(_TAKE_LOCKS, {"numbers": numbers})


@contextmanager
def session_lock(*parts: str) -> Iterator[None]:
    """Holds a named lock across transactions."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [lock_number(*parts)])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [lock_number(*parts)])
