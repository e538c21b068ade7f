"""Writing first, to a number or address."""

from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from rest_framework import serializers

from accounts.callers import access
from accounts.pages import MemberRequest, get_or_post, go_to, member_page
from channels_app.adapters.registry import capabilities_of
from channels_app.models import Channel
from conversations.actions.replies import start_conversation
from conversations.outbound.drafts import Draft
from conversations.outbound.whatsapp_templates import with_template
from core import limits
from core.api.fields import Id, MessageText, Text
from core.api.validation import validated
from core.ids import new_id
from crm.leads import access_lead
from inbox.conversations.composer import read_addresses, read_template_form, templates_context
from inbox.navigation import render_page


class NewConversationForm(serializers.Serializer):
    channelId = Id()
    to = Text(max_length=limits.IDENTIFIER_CHARACTERS)
    name = Text(max_length=limits.NAME_CHARACTERS, default="", allow_blank=True)
    text = MessageText(default="")
    subject = Text(max_length=500, default="", allow_blank=True)
    cc = Text(default="", allow_blank=True)
    # It stays the same when the form is sent twice.
    key = Text(default="", allow_blank=True)


@get_or_post
@member_page
def new_page(request: MemberRequest) -> HttpResponse:
    if request.method == "POST":
        return _start(request)
    organization = request.caller.organization
    all_channels = Channel.objects.filter(organization=organization).select_related("agent").order_by("id")
    usable = {each: able for each in all_channels if (able := capabilities_of(each)) and able.can_start}
    channel = (
        access(all_channels, organization, request.GET.get("channel", ""))
        if "channel" in request.GET
        else next(iter(usable), None)
    )
    context: dict[str, Any] = {"channels": list(usable), "key": new_id("key")}
    if channel and channel in usable:
        lead = access_lead(organization, request.GET.get("lead", "")) if "lead" in request.GET else None
        held = (
            [
                x.value
                for x in lead.ranked_identifiers
                if not x.claimed and x.type == usable[channel].address_types[0]
            ]
            if lead
            else []
        )
        context |= {
            "channel": channel,
            "lead": lead,
            "to": next(iter(held), ""),
            "capabilities": usable[channel],
        }
        context |= templates_context(channel) if usable[channel].has_window else {}
    return render_page(request, "inbox/new.html", context)


def _start(request: MemberRequest) -> HttpResponse:
    form = validated(NewConversationForm, request.POST)
    draft = Draft(
        text=form["text"].replace("\r\n", "\n"),
        channel_id=form["channelId"],
        subject=form["subject"],
        cc=read_addresses(form["cc"], field="cc"),
    )
    if "template" in request.POST:
        draft = with_template(request.caller, draft, None, **read_template_form(request.POST))
    message, _is_new = start_conversation(
        request.caller, form["channelId"], form["to"], draft, name=form["name"], request_key=form["key"]
    )
    return go_to(request, reverse("inbox:thread", args=[message.conversation_id]))
