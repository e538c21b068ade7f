"""Transactions that start over, and advisory locks."""

import functools
import hashlib
import random
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from django.db import OperationalError, connection, transaction
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected

from core.errors import Unavailable
from core.precompiled import planned_once

P = ParamSpec("P")
R = TypeVar("R")

_ATTEMPTS = 12


class StartOver(Exception):
    """What was read before taking a lock has changed since."""


def restartable(function: Callable[P, R]) -> Callable[P, R]:
    """Runs in a transaction, and again from the top after `StartOver` or a deadlock."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        for attempt in range(_ATTEMPTS):
            try:
                with transaction.atomic():
                    return function(*args, **kwargs)
            except StartOver:
                pass
            except OperationalError as error:
                if not isinstance(error.__cause__, DeadlockDetected):
                    raise
            time.sleep(random.uniform(0, 0.01 * attempt))
        raise Unavailable(_("Too many changes to this contact at once. Try again."))

    return run


def digest(*parts: str) -> uuid.UUID:
    """A fixed-size stand-in for a key too long to index."""
    joined = "\0".join(parts).encode()
    return uuid.UUID(bytes=hashlib.blake2b(joined, digest_size=16).digest())


def lock_number(*parts: str) -> int:
    return int.from_bytes(digest(*parts).bytes[:8], signed=True)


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
