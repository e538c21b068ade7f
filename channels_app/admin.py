from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from accounts.admin_base import AuditAdmin
from channels_app.journal import replay_delivery
from channels_app.models import Channel, Delivery

_SHOWN_BYTES = 200_000


@admin.register(Channel)
class ChannelAdmin(AuditAdmin):
    list_display = ["name", "provider", "mode", "address", "agent", "organization"]
    list_filter = ["provider", "mode"]
    search_fields = ["name", "id__exact"]


@admin.register(Delivery)
class DeliveryAdmin(AuditAdmin):
    list_display = ["id", "created_at", "channel", "state", "attempts", "error"]
    list_filter = ["state"]
    list_select_related = ["channel"]
    search_fields = ["id__exact", "channel__id__exact"]
    readonly_fields = ["payload"]
    actions = ["replay"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return super().get_queryset(request).defer("body")

    def payload(self, delivery: Delivery) -> str:
        return format_html("<pre>{}</pre>", bytes(delivery.body[:_SHOWN_BYTES]).decode(errors="replace"))

    @admin.action(description="Replay the selected deliveries")
    def replay(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        for delivery in deliveries.iterator():
            replay_delivery(delivery)
        self.message_user(request, "The worker will process them again within a few seconds.")
