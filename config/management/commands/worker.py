import asyncio
import logging
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psycopg
from django.core.management.base import BaseCommand
from django.db import connection
from procrastinate import App
from procrastinate.contrib.django import app
from procrastinate.exceptions import ConnectorException

from config.backups import refuse_unfinished_restore
from config.supervisor import end_with_supervisor
from core.db import schema
from core.jobs.fair_queues import JOBS_AT_ONCE, FairJobManager

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Runs the background jobs: replies, media and retries."

    def handle(self, *args: Any, **options: Any) -> None:
        end_with_supervisor(signal.SIGTERM)
        refuse_unfinished_restore()
        schema.migrate()
        connection.close()
        connector = app.connector.get_worker_connector()  # type: ignore[attr-defined]
        with app.replace_connector(connector) as worker_app, suppress(asyncio.CancelledError):
            asyncio.run(_work(worker_app))


async def _work(app: App) -> None:
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, task.cancel)
    # asyncio's own pool is sized by the processor count, but these jobs mostly wait on the network.
    loop.set_default_executor(ThreadPoolExecutor(JOBS_AT_ONCE))
    while not task.cancelling():
        app.job_manager = FairJobManager(app.connector)
        with suppress(ConnectorException, psycopg.OperationalError):
            async with app.open_async():
                await app.run_worker_async(
                    concurrency=JOBS_AT_ONCE,
                    delete_jobs="always",
                    fetch_job_polling_interval=1,
                    shutdown_graceful_timeout=15,
                    install_signal_handlers=False,
                )
        logger.warning("The worker lost the database, and starts again.")
        await asyncio.sleep(1)
