"""Subscriptions, and the calls made to them."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from accounts.callers import access
from accounts.models import Agent
from accounts.pages import MemberRequest, admin_page, get_or_post, go_to
from core.api.pagination import PageQuery
from core.api.validation import validated
from core.db.paging import page_newest_first
from inbox.navigation import render_page
from inbox.settings.stale_forms import Boxes
from integrations.api.subscriptions import SubscriptionSerializer
from integrations.models import Subscription, Topic
from integrations.webhooks.publishing import resend
from integrations.webhooks.subscriptions import save_subscription


@get_or_post
@admin_page
def list_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "POST":
        subscription = save_subscription(organization, None, _read(request.POST))
        return render(request, "settings/webhooks.html#made", {"subscription": subscription})
    subscriptions = (
        Subscription.objects.filter(organization=organization).select_related("agent").order_by("id")
    )
    return render_page(
        request, "settings/webhooks.html", {"subscriptions": subscriptions, **_choices(request)}
    )


@get_or_post
@admin_page
def subscription_page(request: MemberRequest, subscription_id: str) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    subscription = access(Subscription.objects.all(), organization, subscription_id)
    if request.method == "GET":
        page = page_newest_first(subscription.calls.all(), "created_at", **validated(PageQuery, request.GET))
        return render_page(
            request,
            "settings/webhook.html",
            {"subscription": subscription, "boxes": _boxes(subscription), "page": page, **_choices(request)},
        )
    if "resend" in form:
        resend(organization, form.get("resend", ""))
        return go_to(request, request.path, _("It is queued again."))
    with transaction.atomic():
        subscription = access(Subscription.objects.select_for_update(), organization, subscription_id)
        if "delete" in form:
            _boxes(subscription).require_unchanged(form)
            subscription.delete()
            return go_to(request, reverse("settings:webhooks"))
        save_subscription(organization, subscription.pk, _read(_boxes(subscription).merge(form)))
    return go_to(request, request.path, _("Saved."))


def _boxes(subscription: Subscription) -> Boxes:
    return Boxes(
        {
            "url": subscription.url,
            "events": [topic for topic in Topic.values if topic in subscription.events],
            "agentId": subscription.agent_id,
            "headerName": next(iter(subscription.header_names), ""),
            "active": subscription.is_active,
        }
    )


def _choices(request: MemberRequest) -> dict[str, Any]:
    return {
        "topics": Topic.values,
        "agents": Agent.objects.filter(organization=request.caller.organization).order_by("id"),
    }


def _read(form: QueryDict) -> dict[str, Any]:
    given: dict[str, Any] = {
        "url": form.get("url"),
        "events": form.getlist("events"),
        "agentId": form.get("agentId") or None,
    }
    name, value = (form.get(box, "").strip() for box in ("headerName", "headerValue"))
    # A name without a value leaves the saved header as it is.
    if value:
        given["headers"] = {name: value}
    elif not name:
        given["headers"] = {}
    return validated(SubscriptionSerializer, {**given, "active": "active" in form})
