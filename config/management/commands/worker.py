import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.core.management.base import BaseCommand
from django.db import connection
from procrastinate import App
from procrastinate.contrib.django import app

from config.supervisor import end_with_supervisor
from core import schema
from core.fair_queues import JOBS_AT_ONCE, FairJobManager


class Command(BaseCommand):
    help = "Runs the background jobs: replies, media and retries."

    def handle(self, *args: Any, **options: Any) -> None:
        end_with_supervisor(signal.SIGTERM)
        schema.migrate()
        connection.close()
        with app.replace_connector(app.connector.get_worker_connector()) as worker_app:  # type: ignore[attr-defined]
            asyncio.run(_work(worker_app))


async def _work(app: App) -> None:
    app.job_manager = FairJobManager(app.connector)
    # asyncio's own pool is sized by the processor count, but these jobs mostly wait on the network.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(JOBS_AT_ONCE))
    async with app.open_async():
        await app.run_worker_async(
            concurrency=JOBS_AT_ONCE,
            delete_jobs="always",
            fetch_job_polling_interval=1,
            shutdown_graceful_timeout=15,
        )
