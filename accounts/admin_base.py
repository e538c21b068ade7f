"""What every Django admin class here shares."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils.functional import cached_property
from django_scopes import scopes_disabled

Handler = Callable[[HttpRequest], HttpResponse]


def unscoped_admin_middleware(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.path.startswith("/admin/"):
            return get_response(request)
        with scopes_disabled():  # The admin is the superuser's view across all organizations.
            return get_response(request)

    return middleware


class CappedPaginator(Paginator):
    """Counts only so far, because counting millions of rows takes seconds."""

    @cached_property
    def count(self) -> int:
        return self.object_list.order_by().values("pk")[:10_000].count()  # type: ignore[attr-defined]


class AuditAdmin(admin.ModelAdmin):
    """A big table that may be read here, but is written only by the services."""

    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    ordering = ["-pk"]
    sortable_by = ()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
