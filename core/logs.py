"""One JSON object to a line, with no message text and no secret.

So a request is named by its route, since a path can hold a token, and an exception by its class and stack, since
its words can quote a message.
"""

import json
import logging
import re
import time
import traceback
import uuid
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.http import HttpRequest, HttpResponseBase

logger = logging.getLogger(__name__)

_GIVEN_ID = re.compile(r"[\w-]{8,64}", re.ASCII)
_request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

Handler = Callable[[HttpRequest], HttpResponseBase]


def request_log_middleware(get_response: Handler) -> Handler:
    def handle(request: HttpRequest) -> HttpResponseBase:
        given, started = request.headers.get("X-Request-ID", ""), time.monotonic()
        # Left set, because Django logs an error response after the middleware has returned.
        _request_id.set(request_id := given if _GIVEN_ID.fullmatch(given) else uuid.uuid4().hex)
        response = get_response(request)
        response["X-Request-ID"] = request_id
        facts = {
            "status_code": response.status_code,
            "milliseconds": round(1000 * (time.monotonic() - started)),
        }
        logger.info("Answered", extra={"request": request, **facts})
        return response

    return handle


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        extra = vars(record)
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "requestId": _request_id.get(),
            "status": extra.get("status_code"),
            "milliseconds": extra.get("milliseconds"),
            "exception": _describe(record.exc_info[1]) if record.exc_info else None,
        }
        if isinstance(request := extra.get("request"), HttpRequest):
            match = request.resolver_match
            route = "?" if not match else match.view_name if "(" in match.route else f"/{match.route}"
            line["message"] = f"{request.method} {route}"
        if job := extra.get("job"):  # The queue's own sentence lists the job's arguments.
            line |= {"message": extra.get("action"), "task": job["task_name"], "jobId": job["id"]}
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _describe(error: BaseException | None) -> dict[str, Any] | None:
    if error is None:
        return None
    stack = [
        f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    described = {"class": type(error).__name__, "sqlState": getattr(error, "sqlstate", None), "stack": stack}
    return {
        name: value for name, value in (described | {"cause": _describe(error.__cause__)}).items() if value
    }
