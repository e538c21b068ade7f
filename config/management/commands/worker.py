import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand
from procrastinate.contrib.django import app

from config.supervisor import end_with_supervisor
from core import schema


class Command(BaseCommand):
    help = "Runs the background jobs: replies, media and retries."

    def handle(self, *args: Any, **options: Any) -> None:
        end_with_supervisor()
        schema.migrate()
        with app.replace_connector(app.connector.get_worker_connector()):  # type: ignore[attr-defined]
            asyncio.run(_work())


async def _work() -> None:
    # asyncio's own pool is sized by the processor count, but these jobs mostly wait on the network.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(settings.CONVERSAS_THREADS + 2))
    async with app.open_async():
        await app.run_worker_async(
            concurrency=settings.CONVERSAS_THREADS,
            delete_jobs="always",
            fetch_job_polling_interval=1,
            shutdown_graceful_timeout=15,
        )
