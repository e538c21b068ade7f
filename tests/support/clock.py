"""The clock of this process, moved with time-machine. It runs again when the test ends.

A clock that was stopped or moved stands still, so no result depends on the machine's speed. It only
gains a microsecond each time it is read, because ids and `created_at` must still sort by creation.

Other processes keep the real time, and so does PostgreSQL's `now()`, except for the job runner in `jobs.py`.
"""

from contextlib import ExitStack, contextmanager
from datetime import timedelta

import time_machine
from django.utils import timezone

_travels = ExitStack()
_traveller = None


def stop():
    global _traveller
    if _traveller is not None:
        return
    traveller = _travels.enter_context(time_machine.travel(timedelta(0), tick=False))
    read = traveller.time_ns

    def read_a_microsecond_later():
        traveller.shift(timedelta(microseconds=1))
        return read()

    traveller.time_ns = read_a_microsecond_later
    _traveller = traveller


def advance(**span):
    """Takes the arguments of `timedelta`, as in `advance(hours=2)`."""
    stop()
    _traveller.shift(timedelta(**span))


def move_to(moment):
    stop()
    _traveller.shift(moment - timezone.now())


def reset():
    """Goes back to the real time."""
    global _traveller
    _travels.close()
    _traveller = None


@contextmanager
def stopped():
    """Afterwards the clock runs again, unless it was already stopped."""
    was_running = _traveller is None
    stop()
    try:
        yield
    finally:
        if was_running:
            reset()
