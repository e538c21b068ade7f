"""Requests that arrive together can share one transaction, which costs little more than one of them alone.

Nobody waits for company. A request that finds no work in progress starts at once. Those that arrive meanwhile are
then done together, by the thread of the first of them. Each is answered only after the commit.
"""

import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from django.db import connection

from core.db.statements import run_prepared
from core.db.transactions import restartable

logger = logging.getLogger(__name__)

Task = TypeVar("Task")
Result = TypeVar("Result")

# One slow task must not hold up the others. So a task waits only this long for its turn, and a shared transaction
# only this long for a lock. After that, each task goes on by itself.
_PATIENCE_SECONDS = 0.25


@dataclass(eq=False)
class _Ticket(Generic[Task, Result]):
    task: Task
    result: Result | None = None
    # The tickets that this one's thread must do, its own included. Empty if another thread does it.
    group: "list[_Ticket[Task, Result]]" = field(default_factory=list)
    called: threading.Event = field(default_factory=threading.Event)


class SharedWork(Generic[Task, Result]):
    """`together` runs in one transaction, and returns a result for each task, or None to leave it to `alone`.

    If `together` raises, every task is left to `alone`, so each request meets only its own error.
    """

    def __init__(
        self, *, alone: Callable[[Task], Result], together: Callable[[list[Task]], list[Result | None]]
    ) -> None:
        self._alone, self._together = alone, together
        self._guard = threading.Lock()
        # A key is here while work for it is in progress.
        self._waiting: dict[Hashable, list[_Ticket[Task, Result]]] = {}

    def run(self, key: Hashable, task: Task) -> Result:
        """Only tasks with an equal key are done together."""
        if connection.in_atomic_block:
            return self._alone(task)  # It must be part of the caller's own transaction.
        ticket: _Ticket[Task, Result] = _Ticket(task)
        self._wait_for_turn(key, ticket)
        if ticket.group:
            try:
                if len(ticket.group) == 1:
                    return self._alone(task)
                self._do_group(ticket.group)
            finally:
                self._call_next_group(key)
                for other in ticket.group:
                    other.called.set()
        return self._alone(task) if ticket.result is None else ticket.result

    def _wait_for_turn(self, key: Hashable, ticket: _Ticket[Task, Result]) -> None:
        with self._guard:
            if key not in self._waiting:
                self._waiting[key], ticket.group = [], [ticket]
                return
            self._waiting[key].append(ticket)
        if ticket.called.wait(_PATIENCE_SECONDS):
            return
        with self._guard:
            if ticket in self._waiting.get(key, []):
                self._waiting[key].remove(ticket)
                return
        ticket.called.wait()  # Another thread has taken it, and will report.

    def _call_next_group(self, key: Hashable) -> None:
        with self._guard:
            if group := self._waiting.pop(key):
                self._waiting[key], group[0].group = [], group
                group[0].called.set()

    def _do_group(self, group: list[_Ticket[Task, Result]]) -> None:
        try:
            results = self._commit([ticket.task for ticket in group])
        except Exception:
            logger.info("%d tasks could not share a transaction, and go on by themselves", len(group))
            return
        for ticket, result in zip(group, results, strict=True):
            ticket.result = result

    @restartable
    def _commit(self, tasks: list[Task]) -> list[Result | None]:
        run_prepared("SELECT set_config('lock_timeout', %(limit)s, true)", {"limit": f"{_PATIENCE_SECONDS}s"})
        return self._together(tasks)
