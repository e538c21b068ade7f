"""One contact: creating, editing, splitting and erasing."""

from datetime import datetime, time

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from rest_framework import serializers

from accounts.pages import MemberRequest, admin_page, get_or_post, go_to, member_page
from conversations.contacts.editing import (
    confirm_identifier,
    create_new_contact,
    edit_contact,
    remove_identifier,
)
from conversations.contacts.erasure import erase_person
from conversations.contacts.merging import conversations_of
from conversations.contacts.splitting import split_contact
from core import limits
from core.api.fields import Id, Text
from core.api.pagination import PageQuery
from core.api.validation import validated
from core.db.paging import page_newest_first
from core.errors import Invalid
from crm.editing import IdentifierTaken
from crm.history import family_history
from crm.history_text import tell_history
from crm.identifiers import Identifier, IdentifierType, read_typed
from crm.leads import access_lead
from crm.merging.suggestions import suggestions_about
from crm.models import Lead
from crm.pipelines import all_pipelines
from crm.serializers import IdentifierSerializer
from inbox.contacts.forms import read_contact_form
from inbox.navigation import render_page


class IdentifierAction(serializers.Serializer):
    confirm = Id(required=False)
    remove = Id(required=False)


class SplitForm(serializers.Serializer):
    identifier = serializers.ListField(child=Id(), default=list, max_length=limits.IDENTIFIERS_PER_MESSAGE)
    name = Text(max_length=limits.NAME_CHARACTERS, default="", allow_blank=True)
    since = serializers.DateField(default=None, allow_null=True)


def contact_url(lead: Lead) -> str:
    return reverse("contacts:contact", args=[lead.pk])


@get_or_post
@member_page
def new_page(request: MemberRequest) -> HttpResponse:
    organization = request.caller.organization
    if request.method == "GET":
        return render_page(request, "contacts/new.html", {"pipelines": all_pipelines(organization)})
    try:
        lead = create_new_contact(request.caller, *read_contact_form(organization, request.POST))
    except IdentifierTaken as taken:
        return render_page(request, "contacts/new.html#taken", {"taken": taken})
    return go_to(request, contact_url(lead), _("Contact added."))


@get_or_post
@member_page
def contact_page(request: MemberRequest, lead_id: str) -> HttpResponse:
    organization = request.caller.organization
    lead = access_lead(organization, lead_id)
    if request.method == "POST":
        edit_contact(request.caller, lead.pk, *read_contact_form(organization, request.POST))
        return go_to(request, contact_url(lead), _("Saved."))
    if lead.pk != lead_id:
        return redirect(contact_url(lead))
    history = page_newest_first(family_history(lead), "created_at", **validated(PageQuery, request.GET))
    context = {
        "lead": lead,
        "pipelines": all_pipelines(organization),
        "identifier_types": IdentifierType.choices,
        "threads": conversations_of(request.caller, lead),
        "suggestions": suggestions_about(lead),
        "history": tell_history(history.items),
        "page": history,
    }
    return render_page(request, "contacts/contact.html", context)


@require_POST
@member_page
def change_identifiers(request: MemberRequest, lead_id: str) -> HttpResponse:
    caller, action = request.caller, validated(IdentifierAction, request.POST)
    lead = access_lead(caller.organization, lead_id)
    try:
        if "remove" in action:
            remove_identifier(caller, lead.pk, action["remove"])
        elif "confirm" in action:
            confirm_identifier(caller, lead.pk, action["confirm"])
        else:
            typed = Identifier(**validated(IdentifierSerializer, request.POST))
            edit_contact(caller, lead.pk, {}, [read_typed(typed, caller.organization.region)])
    except IdentifierTaken as taken:
        return render_page(request, "contacts/new.html#taken", {"taken": taken, "lead": lead})
    return go_to(request, contact_url(lead))


@get_or_post
@member_page
def split_page(request: MemberRequest, lead_id: str) -> HttpResponse:
    lead = access_lead(request.caller.organization, lead_id)
    if request.method == "GET":
        return render_page(
            request, "contacts/split.html", {"lead": lead, "chosen": request.GET.get("identifier")}
        )
    form = validated(SplitForm, request.POST)
    if not form["identifier"]:
        raise Invalid(_("Choose what belongs to the other person."), field="identifier")
    since = form["since"] and datetime.combine(form["since"], time(), timezone.get_current_timezone())
    new_lead = split_contact(request.caller, lead.pk, form["identifier"], name=form["name"], since=since)
    return go_to(request, contact_url(new_lead), _("Split off. This is the new contact."))


@get_or_post
@admin_page
def erase_page(request: MemberRequest, lead_id: str) -> HttpResponse:
    lead = access_lead(request.caller.organization, lead_id)
    if request.method == "GET":
        return render_page(
            request, "contacts/erase.html", {"lead": lead, "threads": conversations_of(request.caller, lead)}
        )
    if request.POST.get("confirmed") != lead.pk:
        raise Invalid(
            _("Tick the box. If you did, the contact has changed: reload the page."), field="confirmed"
        )
    erasure = erase_person(request.caller, lead.pk)
    return go_to(
        request, reverse("contacts:list"), _("Erased. The record of it is %(id)s.") % {"id": erasure.pk}
    )
