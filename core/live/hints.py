"""Hints to open pages that something has changed. They carry ids only, and a page then asks for what it may see.

A NOTIFY inside every transaction would nearly halve the rate of writes, so hints are sent after the commit, in batches.
"""

import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from django.core import signing
from django.db import Error, close_old_connections, connection, connections, transaction

logger = logging.getLogger(__name__)

CHANNEL = "conversas_live"
SALT = "conversas.live"

_GATHER_SECONDS = 0.05
# PostgreSQL refuses a payload of 8,000 bytes or more.
_HINTS_PER_NOTIFY = 70

_waiting: set[str] = set()
_guard = threading.Lock()
# One lasting thread, which keeps its connection.
_sender = ThreadPoolExecutor(1)


def send(topic: str, subject: str = "") -> None:
    transaction.on_commit(lambda: _gather(f"{topic}:{subject}"), robust=True)


def stream_url(topics: Iterable[str]) -> str:
    """For a reader whose access has just been checked. It can be opened for a minute."""
    return f"/live?{signing.dumps(list(topics), salt=SALT)}"


def _gather(entry: str) -> None:
    with _guard:
        if not _waiting:
            _sender.submit(_send_soon)
        _waiting.add(entry)


def _send_soon() -> None:
    time.sleep(_GATHER_SECONDS)
    with _guard:
        entries = sorted(_waiting)
        _waiting.clear()
    payloads = [
        " ".join(entries[start : start + _HINTS_PER_NOTIFY])
        for start in range(0, len(entries), _HINTS_PER_NOTIFY)
    ]
    try:
        close_old_connections()
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_notify(%s, payload) FROM unnest(%s::text[]) payload", [CHANNEL, payloads]
            )
    except Error:
        logger.warning("A live hint was lost. Pages catch up when they next ask.")


def finish() -> None:
    """For a command, before it stops its database."""
    _sender.submit(connections.close_all).result()
