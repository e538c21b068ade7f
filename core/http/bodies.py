"""Size limits on request bodies, and bodies that come without a Content-Length."""

import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from core import limits
from core.errors import TooLarge
from core.http.error_views import refuse

View = TypeVar("View")


def takes_large_body(view: View) -> View:
    """For a view that calls `admit_body` itself, once it knows who is calling."""
    view.takes_large_body = True  # type: ignore[attr-defined]
    return view


def admit_body(request: HttpRequest, limit: int) -> None:
    """Refuses a body over the limit, and makes a chunked one readable: WSGI takes it for empty."""
    declared = request.META.get("CONTENT_LENGTH")
    if declared:
        if int(declared) > limit:
            raise _too_large(limit)
    elif request.META.get("wsgi.input_terminated") and request.method not in ("GET", "HEAD"):
        _spool(request, limit)


def _spool(request: HttpRequest, limit: int) -> None:
    spool = tempfile.SpooledTemporaryFile(max_size=limits.MEGABYTE)  # noqa: SIM115 - lives as long as the request
    while chunk := request.META["wsgi.input"].read(64 * 1024):
        spool.write(chunk)
        if spool.tell() > limit:
            spool.close()
            raise _too_large(limit)
    request.META["CONTENT_LENGTH"] = str(spool.tell())
    spool.seek(0)
    request._stream = spool  # type: ignore[assignment]


def _too_large(limit: int) -> TooLarge:
    return TooLarge(_("The request body is over the limit of %(n)s MB.") % {"n": limit // limits.MEGABYTE})


class BodyLimitMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        try:
            if not getattr(getattr(view, "view_class", view), "takes_large_body", False):
                admit_body(request, limits.API_BODY_BYTES)
            elif int(request.META.get("CONTENT_LENGTH") or 0) > limits.UPLOAD_BODY_BYTES:
                # The CSRF check would parse the whole form before the view could refuse it.
                raise _too_large(limits.FILE_BYTES)
        except TooLarge as refusal:
            return refuse(request, refusal)
        return None
