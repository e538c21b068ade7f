"""Sharing a worker, so that one slow provider or subscriber cannot fill it. `core.jobs.queueing` names the queues."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, LiteralString

from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager, get_channel_for_queues
from psycopg import OperationalError

JOBS_AT_ONCE = 24
JOBS_PER_QUEUE = 4
_JOBS_PER_TENANT = 16

_RUNNING = "SELECT queue_name FROM procrastinate_jobs WHERE status = 'doing' AND worker_id = %(worker)s"
_WAITING = "SELECT DISTINCT queue_name FROM procrastinate_jobs WHERE status = 'todo'"
_WAKE = """SELECT pg_notify(%(channel)s, '{"type": "job_inserted", "job_id": 0}')"""


class FairJobManager(JobManager):
    _lost_track = False

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        if self._lost_track:
            raise ConnectorException
        running = Counter(await self._queue_names(_RUNNING, worker=worker_id))
        tenants = Counter(map(_tenant_of, running.elements()))

        def has_room(queue: str) -> bool:
            return running[queue] < JOBS_PER_QUEUE and tenants[_tenant_of(queue)] < _JOBS_PER_TENANT

        if not all(map(has_room, running)):
            queues = list(filter(has_room, await self._queue_names(_WAITING)))
        return await super().fetch_job(queues, worker_id)

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        with self._keeping_track():
            await super().finish_job(job, status, delete_job)
        # Otherwise the job that waited for this one's place or lock would start only at the next poll.
        [channel] = get_channel_for_queues()
        await self.connector.execute_query_async(_WAKE, channel=channel)

    async def retry_job(self, *args: Any, **options: Any) -> None:
        with self._keeping_track():
            await super().retry_job(*args, **options)

    @contextmanager
    def _keeping_track(self) -> Iterator[None]:
        """If a job's end cannot be recorded, the job keeps its lock while this worker lives. So the worker must restart."""
        try:
            yield
        except ConnectorException as error:
            if isinstance(error.__cause__, OperationalError):
                self._lost_track = True
            raise

    async def _queue_names(self, query: LiteralString, **parameters: int) -> list[str]:
        return [
            row["queue_name"] for row in await self.connector.execute_query_all_async(query, **parameters)
        ]


def _tenant_of(queue: str) -> str:
    return queue.partition(":")[0]
