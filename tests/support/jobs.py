"""Runs background jobs in the test's own thread and transaction.

Which job comes next, and what happens to one that fails, is decided by the same code as in
`conversas worker`: our `FairJobManager`, procrastinate's SQL functions and the task's retry strategy.
"""

import inspect
import json
import time

from django.db import connection, transaction
from django.utils import timezone
from procrastinate import App, JobContext
from procrastinate.contrib.django import app
from procrastinate.contrib.django.django_connector import DjangoConnector
from procrastinate.jobs import Status

from core.jobs.fair_queues import FairJobManager
from core.jobs.queueing import TryLater
from tests.support import clock

_MOST_ATTEMPTS = 1000


def run_jobs(rounds=1, *, allow_errors=False):
    """Runs jobs until none is due. Returns the delay, in seconds, of each retry that was scheduled.

    Before each further round, the clock moves on to the time of the next scheduled job.
    A job's exception, other than `TryLater`, fails the test unless `allow_errors` is set.
    """
    with Worker(allow_errors=allow_errors) as worker:
        worker.run_due_jobs()
        for _ in range(rounds - 1):
            if moment := _next_scheduled_time():
                clock.move_to(moment)
            worker.run_due_jobs()
    return worker.delays


def run_periodic(name):
    """Queues a periodic task, as its schedule would, and runs all that is due."""
    app.tasks[name].defer(timestamp=int(time.time()))
    run_jobs()


class Worker:
    """To play a job that is slow, `take` it and `run` it later. Meanwhile it holds its lock and its place."""

    def __init__(self, *, allow_errors=False):
        self.allow_errors = allow_errors
        self.delays = []
        self.app = App(connector=_Connector())
        self.app.tasks = app.tasks
        self.app.job_manager = self.manager = FairJobManager(self.app.connector)

    def __enter__(self):
        self.id = _result_of(self.manager.register_worker())
        return self

    def __exit__(self, error_type, error, traceback):
        if error is None:  # After an error the transaction may be broken.
            _result_of(self.manager.unregister_worker(self.id))

    def run_due_jobs(self):
        # Otherwise a retry would become due by itself on a slow machine.
        with clock.stopped():
            while job := self.take():
                assert job.attempts < _MOST_ATTEMPTS, f"{job.call_string} never ends."
                self.run(job)

    def take(self):
        """Returns the next job that may start, now marked as running, or None."""
        _result_of(self.manager.update_heartbeat(self.id))
        return _result_of(self.manager.fetch_job(queues=None, worker_id=self.id))

    def run(self, job):
        task = app.tasks[job.task_name]
        context = JobContext(app=self.app, job=job, start_timestamp=time.time(), abort_reason=lambda: None)
        arguments = [context] if task.pass_context else []
        try:
            result = task(*arguments, **job.task_kwargs)
            if inspect.iscoroutine(result):
                _result_of(result)
        except Exception as error:
            self._retry_or_drop(task, job, error)
            if not isinstance(error, TryLater) and not self.allow_errors:
                raise
        else:
            _result_of(self.manager.finish_job(job, Status.SUCCEEDED, delete_job=True))

    def _retry_or_drop(self, task, job, error):
        retry = task.get_retry_exception(exception=error, job=job)
        if retry is None:
            assert not isinstance(error, TryLater), f"{task.name} raised TryLater, but has no retry strategy."
            _result_of(self.manager.finish_job(job, Status.FAILED, delete_job=True))
            return
        decision = retry.retry_decision
        now = timezone.now()
        self.delays.append(round(((decision.retry_at or now) - now).total_seconds(), 3))
        changes = {"priority": decision.priority, "queue": decision.queue, "lock": decision.lock}
        _result_of(self.manager.retry_job(job, retry_at=decision.retry_at, **changes))


def create_sql_clock():
    """Gives the test database a second `now()`, which `_Connector` sets and puts before PostgreSQL's own."""
    with connection.cursor() as cursor:
        cursor.execute("CREATE SCHEMA IF NOT EXISTS test_clock")
        cursor.execute(
            "CREATE OR REPLACE FUNCTION test_clock.now() RETURNS timestamptz STABLE LANGUAGE sql"
            " AS $$ SELECT current_setting('test_clock.now')::timestamptz $$"
        )


class _Connector(DjangoConnector):
    """Runs the worker's queries at once on Django's connection, with `now()` following the test's clock."""

    async def execute_query_async(self, query, **arguments):
        self._at_test_time(self.execute_query, query, arguments)

    async def execute_query_one_async(self, query, **arguments):
        return _with_parsed_args(self._at_test_time(self.execute_query_one, query, arguments))

    async def execute_query_all_async(self, query, **arguments):
        rows = self._at_test_time(self.execute_query_all, query, arguments)
        return [_with_parsed_args(row) for row in rows]

    def _at_test_time(self, execute, query, arguments):
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                "SELECT set_config('test_clock.now', %s, true),"
                " set_config('search_path', 'test_clock, pg_catalog, public', true)",
                [timezone.now().isoformat()],
            )
            result = execute(query, **arguments)
            cursor.execute("SET LOCAL search_path TO DEFAULT")
        return result


def _with_parsed_args(row):
    """Django's connection gives JSON columns as text."""
    if row.get("args"):
        row["args"] = json.loads(row["args"])
    return row


def _result_of(coroutine):
    """`_Connector` never waits, so a coroutine ends in its first step and needs no event loop."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError(f"{coroutine} waits for something other than the job queue.")


def _next_scheduled_time():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT min(scheduled_at) FROM procrastinate_jobs WHERE status = 'todo' AND scheduled_at > %s",
            [timezone.now()],
        )
        return cursor.fetchone()[0]
