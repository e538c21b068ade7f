"""Transactions that start over after a deadlock, or when what they read has changed."""

import functools
import random
import time
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from django.db import OperationalError, transaction
from django.utils.translation import gettext as _
from psycopg.errors import DeadlockDetected

from core.errors import Unavailable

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
