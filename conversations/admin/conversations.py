"""Conversations and messages in the Django admin."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from accounts.admin_base import MOST_LISTED, AuditAdmin, as_json, link_to
from accounts.models import Organization
from channels_app.canonical import Provider
from channels_app.models import Delivery
from conversations.admin.leads import found_leads
from conversations.models import Conversation
from core.db import fulltext
from core.db.lookups import among
from core.hashing import digest
from timeline.models import Item, Message, Origin
from timeline.previews import preview


@admin.register(Conversation)
class ConversationAdmin(AuditAdmin):
    list_display = ["id", "lead", "agent", "state", "last_message_at", "merged_into", "organization"]
    list_select_related = ["lead", "agent", "merged_into", "organization"]
    list_filter = ["state", "organization"]
    search_help_text = gettext_lazy("An id, or its contact's name, phone, email or attribute.")
    id_fields = ("id", "lead")
    readonly_fields = ["id", "created_at", "messages"]

    def search_words(
        self, rows: QuerySet[Any], text: str, organizations: list[Organization]
    ) -> QuerySet[Any]:
        return rows.filter(among("lead", found_leads(text, organizations)), merged_into=None)

    def messages(self, conversation: Conversation) -> str:
        return link_to(Message, {"q": conversation.pk}, _("Its messages"))


@admin.register(Message)
class MessageAdmin(AuditAdmin):
    list_display = [
        "id",
        "position",
        "provider",
        "direction",
        "summary",
        "delivery_status",
        "conversation_id",
    ]
    list_filter = ["provider", "direction", "delivery_status", "organization"]
    search_help_text = gettext_lazy("Its id, its conversation's, the provider's id for it, or whole words.")
    id_fields = ("id", "conversation")
    readonly_fields = ["id", "created_at", "raw_payloads"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Message]:
        return super().get_queryset(request).defer("search")

    def search_words(
        self, rows: QuerySet[Any], text: str, organizations: list[Organization]
    ) -> QuerySet[Any]:
        origins = Origin.objects.filter(key__in=[digest(provider, text) for provider in Provider.values])
        found = among("id", origins.values("item"))
        if words := fulltext.split_words(text):
            query = " | ".join(
                f"({fulltext.query(each.pk, words, last_is_prefix=False)})" for each in organizations
            )
            found |= among("id", Item.objects.filter(search__finds=query).values("id")[:MOST_LISTED])
        return rows.filter(found)

    def summary(self, message: Message) -> str:
        return preview(message)

    def raw_payloads(self, message: Message) -> str:
        def source(origin: Origin) -> str:
            return (
                link_to(Delivery, {"q": origin.delivery_id}, origin.delivery_id) if origin.delivery_id else ""
            )

        return format_html_join(
            "", "{}{}", ((source(each), as_json(each.payload)) for each in message.origins.all())
        )
