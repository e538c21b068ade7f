"""Setting up a channel, and seeing whether it works."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.callers import access
from accounts.models import Agent, Organization
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to, member_page
from channels_app import health
from channels_app.adapters.base import ProviderError
from channels_app.adapters.registry import ADAPTERS, adapter_for, chats_that_share_user_ids, web_chat_channels
from channels_app.api import ChannelChangeSerializer
from channels_app.journal import replay_delivery
from channels_app.models import Channel, Delivery
from channels_app.services import connect_channel, create_channel, update_channel
from conversations.actions.undelivered import failures_on, retry_failures
from core.api.validation import validated
from core.errors import Conflict, NotFound, ProviderTrouble
from inbox.navigation import render_page
from inbox.settings.channel_forms import boxes_for, read_config
from inbox.settings.stale_forms import Boxes

_SHOWN_ONCE = ("webhookSecret", "verifyToken", "identitySecret")
_LISTED_FAILURES = 20


@get_or_post
@admin_page
def list_page(request: MemberRequest) -> HttpResponse:
    provider = request.GET.get("provider", "")
    if provider not in ADAPTERS:
        channels = (
            Channel.objects.filter(organization=request.caller.organization)
            .select_related("agent")
            .order_by("id")
        )
        sharing = chats_that_share_user_ids(request.caller.organization.pk)
        context = {"channels": channels, "adapters": ADAPTERS, "sharing_user_ids": sharing}
        return render_page(request, "settings/channels.html", context)
    if request.method == "GET":
        return render_page(request, "settings/channel.html", _form_context(request, provider, None))
    channel = create_channel(provider=provider, **_read(request.caller.organization, request.POST, provider))
    boxes = {box.name: box for box in boxes_for(ADAPTERS[provider], None)}
    made = [
        (boxes[name].field.label, channel.credentials[name])
        for name in _SHOWN_ONCE
        if name in boxes and not request.POST.get(f"config.{name}")
    ]
    return render(request, "settings/channel.html#made", {"channel": channel, "secrets": made})


@get_or_post
@admin_page
def channel_page(request: MemberRequest, channel_id: str) -> HttpResponse:
    channel = _channel(request, channel_id)
    deliveries = Delivery.objects.filter(channel=channel).defer("body", "subject_hashes").order_by("-id")
    if "replay" in request.POST:
        replay_delivery(access(deliveries, request.caller.organization, request.POST.get("replay", "")))
        return go_to(request, request.path, _("It is queued again."))
    if "retry_failures" in request.POST:
        count = retry_failures(request.caller, channel)
        return go_to(request, request.path, _("Replies queued again: %(n)d.") % {"n": count})
    if request.method == "POST":
        _save(request, channel_id)
        return go_to(request, request.path, _("Saved."))
    context = {
        "sharing_user_ids": chats_that_share_user_ids(channel.organization_id),
        "seen": _stored_boxes(channel).seen,
        "failed_replies": failures_on(request.caller, channel).count(),
        "last_delivery": deliveries.first(),
        "failed": deliveries.filter(state=Delivery.State.FAILED)[:_LISTED_FAILURES],
        "snippet": f'<script src="{settings.CONVERSAS_PUBLIC_URL}/widget.js" data-channel="{channel.pk}" async></script>',
    }
    return render_page(
        request, "settings/channel.html", context | _form_context(request, channel.provider, channel)
    )


@require_POST
@admin_page
def connect(request: MemberRequest, channel_id: str) -> HttpResponse:
    channel = _channel(request, channel_id)
    context: dict[str, Any] = {"channel": channel}
    try:
        context["state"] = connect_channel(channel, replace="replace" in request.POST)
    except (Conflict, ProviderTrouble) as refusal:
        context["refusal"] = refusal
    return render(request, "settings/channel.html#connection", context)


@require_POST
@admin_page
def pair(request: MemberRequest, channel_id: str) -> HttpResponse:
    channel = _channel(request, channel_id)
    adapter = adapter_for(channel)
    if adapter is None or not adapter.can_pair:
        raise NotFound(_("This channel has no QR code."))
    try:
        picture = adapter.pairing_code(channel.config)
        context: dict[str, Any] = {"picture": picture, "is_paired": picture is None}
    except ProviderError as error:
        context = {"trouble": str(error)}
    if context.get("is_paired"):
        health.set_problem(channel, receiving="", sending="")
    return render(request, "settings/channel.html#pairing", {"channel": channel, **context})


@require_safe
@member_page
def try_chat(request: MemberRequest, channel_id: str) -> HttpResponse:
    channel = access(web_chat_channels(), request.caller.organization, channel_id)
    return render(request, "settings/try_chat.html", {"channel": channel})


def _channel(request: MemberRequest, channel_id: str) -> Channel:
    return access(Channel.objects.all(), request.caller.organization, channel_id)


def _form_context(request: MemberRequest, provider: str, channel: Channel | None) -> dict[str, Any]:
    is_live = channel is None or adapter_for(channel)
    return {
        "channel": channel,
        "adapter": ADAPTERS[provider],
        "boxes": boxes_for(ADAPTERS[provider], channel) if is_live else [],
        "agents": Agent.objects.filter(organization=request.caller.organization).order_by("id"),
    }


@transaction.atomic
def _save(request: MemberRequest, channel_id: str) -> None:
    organization = request.caller.organization
    channel = access(Channel.objects.select_for_update(no_key=True), organization, channel_id)
    form = _stored_boxes(channel).merge(request.POST)
    update_channel(channel, **_read(organization, form, channel.provider if adapter_for(channel) else None))


def _stored_boxes(channel: Channel) -> Boxes:
    adapter = adapter_for(channel)
    config = {
        f"config.{box.name}": box.is_checked if box.kind == "checkbox" else box.value
        for box in (boxes_for(adapter, channel) if adapter else [])
        if box.kind != "password"
    }
    own = {
        "name": channel.name,
        "agentId": channel.agent_id,
        "signature": channel.signature,
        "showsOperatorName": channel.shows_operator_name,
    }
    return Boxes(own | config)


def _read(organization: Organization, form: QueryDict, provider: str | None) -> dict[str, Any]:
    given = {
        **{name: form.get(name, "").replace("\r\n", "\n") for name in ("name", "agentId", "signature")},
        "showsOperatorName": "showsOperatorName" in form,
        "config": read_config(ADAPTERS[provider], form) if provider else {},
    }
    data = validated(ChannelChangeSerializer, given)
    agent = access(Agent.objects.all(), organization, data.pop("agentId"), field="agentId")
    return {**data, "agent": agent}
