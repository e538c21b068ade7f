from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.admin_base import SHOWN_CHARACTERS, AuditAdmin
from accounts.models import Organization
from channels_app.journal import replay_delivery
from channels_app.models import Channel, Delivery
from channels_app.scrubbing import Subjects
from core.db.lookups import among
from crm.identifiers import Identifier, guess_type, normalise_all


@admin.register(Channel)
class ChannelAdmin(AuditAdmin):
    list_display = ["name", "provider", "mode", "address", "agent", "organization"]
    list_filter = ["provider", "mode"]

    def search_words(
        self, rows: QuerySet[Channel], text: str, organizations: list[Organization]
    ) -> QuerySet[Channel]:
        return rows.filter(name__icontains=text)


@admin.register(Delivery)
class DeliveryAdmin(AuditAdmin):
    list_display = ["id", "created_at", "channel", "state", "attempts", "error"]
    list_filter = ["state", "channel__provider", "organization"]
    list_select_related = ["channel"]
    id_fields = ("id", "channel")
    search_help_text = gettext_lazy(
        "Its id, its channel's id, a phone, an email, or a provider's message id."
    )
    readonly_fields = ["payload"]
    actions = ["replay"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Delivery]:
        return super().get_queryset(request).defer("body", "subject_hashes")

    def search_words(
        self, rows: QuerySet[Delivery], text: str, organizations: list[Organization]
    ) -> QuerySet[Delivery]:
        marks: set[int] = set()
        for channel in Channel.objects.filter(organization__in=organizations).select_related("organization"):
            typed = normalise_all([Identifier(guess_type(text), text)], channel.organization.region)
            marks |= Subjects(typed, [text]).marks(channel)
        return rows.filter(
            among("id", Delivery.objects.filter(subject_hashes__overlap=list(marks)).values("id"))
        )

    def payload(self, delivery: Delivery) -> str:
        return format_html("<pre>{}</pre>", bytes(delivery.body[:SHOWN_CHARACTERS]).decode(errors="replace"))

    @admin.action(description="Replay the selected deliveries")
    def replay(self, request: HttpRequest, deliveries: QuerySet[Delivery]) -> None:
        for delivery in deliveries.iterator():
            replay_delivery(delivery)
        self.message_user(request, _("The worker will process them again within a few seconds."))
