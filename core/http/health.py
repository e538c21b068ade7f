from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core.db import schema
from core.errors import Unavailable

_seen_migrated = False


@require_safe
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    global _seen_migrated  # Loading the migration graph is too slow to repeat for every probe.
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    _seen_migrated = _seen_migrated or schema.is_migrated()
    if not _seen_migrated:
        raise Unavailable("The database is not migrated. Run `conversas migrate`.")
    return JsonResponse({"status": "ok"})
