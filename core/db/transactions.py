"""Transactions that start over after a deadlock, or when what they read has changed."""

import functools
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ParamSpec, TypeVar

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected

from core.errors import Unavailable

P = ParamSpec("P")
R = TypeVar("R")

_ATTEMPTS = 12
_is_inside_restartable = ContextVar("is_inside_restartable", default=False)


class StartOver(Exception):
    """What was read before taking a lock has changed since."""


def restartable(function: Callable[P, R]) -> Callable[P, R]:
    """Runs the function in a transaction, and again from the top after `StartOver` or a deadlock.

    Inside another `restartable`, it is the outer one that starts over. Only that releases all the locks. The inner
    function gets no savepoint either, so use `transaction.atomic` around it if you catch its exceptions.
    """

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if _is_inside_restartable.get():
            return function(*args, **kwargs)
        for attempt in range(_ATTEMPTS):
            try:
                with _outermost_transaction():
                    return function(*args, **kwargs)
            except StartOver:
                pass
            except OperationalError as error:
                if not isinstance(error.__cause__, DeadlockDetected):
                    raise
            time.sleep(random.uniform(0, 0.01 * attempt))
        raise Unavailable(_("Too many changes to this contact at once. Try again."))

    return run


@contextmanager
def _outermost_transaction() -> Iterator[None]:
    with transaction.atomic():
        token = _is_inside_restartable.set(True)
        try:
            yield
        finally:
            _is_inside_restartable.reset(token)
