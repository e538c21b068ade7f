"""Serving a short request with one trip to a thread.

a2wsgi streams both ways, so its thread waits for the event loop four times in each request. For a webhook, those
waits cost about as much as storing the message. These requests also skip the middleware that only pages need.
"""

import asyncio
import contextvars
import io
from concurrent.futures import Executor
from typing import Any

from a2wsgi.wsgi import build_environ
from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

# These answer with a few bytes, and are called for every message.
_PATHS = ("/webhooks/", "/api/internal/conversations/ingest")
# The body is read before the caller is known, so it must be small.
_LONGEST_BODY = 64 * 1024
_MIDDLEWARE = [
    "core.logs.request_log_middleware",
    "django.middleware.security.SecurityMiddleware",
    "core.http.bodies.BodyLimitMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "core.http.error_views.RefusalMiddleware",
]


def build_handler() -> WSGIHandler:
    """Call it once, at the start. A handler takes its middleware from the settings when it is made."""
    for_pages, settings.MIDDLEWARE = settings.MIDDLEWARE, _MIDDLEWARE
    try:
        return WSGIHandler()
    finally:
        settings.MIDDLEWARE = for_pages


def is_short(scope: Any) -> bool:
    if scope["type"] != "http" or scope["method"] != "POST" or not scope["path"].startswith(_PATHS):
        return False
    length = dict(scope["headers"]).get(b"content-length", b"")
    return length.isdigit() and int(length) <= _LONGEST_BODY


async def serve(application: Any, threads: Executor, scope: Any, receive: Any, send: Any) -> None:
    body, has_more = b"", True
    while has_more:
        message = await receive()
        if message["type"] == "http.disconnect":
            return
        body += message["body"]
        has_more = message.get("more_body", False)
    environ = build_environ(scope, io.BytesIO(body))  # type: ignore[arg-type]
    start, content = await asyncio.get_running_loop().run_in_executor(
        threads, contextvars.copy_context().run, _answer, application, environ
    )
    await send(start)
    await send({"type": "http.response.body", "body": content})


def _answer(application: Any, environ: Any) -> tuple[dict[str, Any], bytes]:
    start: dict[str, Any] = {"type": "http.response.start"}

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        start["status"] = int(status.split()[0])
        start["headers"] = [
            (name.lower().encode("latin1"), value.encode("latin1")) for name, value in headers
        ]

    response = application(environ, start_response)
    try:
        return start, b"".join(response)
    finally:
        response.close()
