"""Dividing a contact that is several people."""

from datetime import datetime, time

from django.contrib import messages
from django.http import HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh
from rest_framework import serializers

from accounts.pages import MemberRequest, get_or_post, go_to, member_page
from conversations.contacts.splitting import confirm_one_person, split_contact, split_into_people
from core import limits
from core.api.fields import Id, Text
from core.api.validation import validated
from core.errors import Invalid
from crm.identifiers import WHATSAPP_IDS
from crm.leads import access_lead
from crm.staleness import access_unmerged_lead
from inbox.contacts.contact import contact_url
from inbox.navigation import render_page


class SplitForm(serializers.Serializer):
    identifier = serializers.ListField(child=Id(), default=list, max_length=limits.IDENTIFIERS_PER_MESSAGE)
    name = Text(max_length=limits.NAME_CHARACTERS, default="", allow_blank=True)
    since = serializers.DateField(default=None, allow_null=True)


class PeopleForm(serializers.Serializer):
    person = serializers.ListField(child=Id(), default=list, max_length=limits.PEOPLE_PER_SPLIT)


@get_or_post
@member_page
def split_page(request: MemberRequest, lead_id: str) -> HttpResponse:
    lead = access_lead(request.caller.organization, lead_id)
    if request.method == "GET":
        context = {
            "lead": lead,
            "chosen": request.GET.get("identifier"),
            "whatsapp": request.GET.get("whatsapp"),
            "has_whatsapp_ids": any(row.type in WHATSAPP_IDS for row in lead.ranked_identifiers),
        }
        return render_page(request, "contacts/split.html", context)
    access_unmerged_lead(request.caller.organization, lead_id)
    form = validated(SplitForm, request.POST)
    if not form["identifier"]:
        raise Invalid(_("Choose what belongs to the other person."), field="identifier")
    since = form["since"] and datetime.combine(form["since"], time(), timezone.get_current_timezone())
    new_lead = split_contact(request.caller, lead.pk, form["identifier"], name=form["name"], since=since)
    return go_to(request, contact_url(new_lead), _("Split off. This is the new contact."))


@require_POST
@member_page
def decide_people(request: MemberRequest, lead_id: str) -> HttpResponse:
    chosen = validated(PeopleForm, request.POST)["person"]
    lead = access_unmerged_lead(request.caller.organization, lead_id)
    if "one_person" in request.POST:
        confirm_one_person(request.caller, lead.pk)
    elif chosen:
        count = len(split_into_people(request.caller, lead.pk, chosen))
        notice = ngettext("%(n)d contact was split off.", "%(n)d contacts were split off.", count)
        messages.success(request, notice % {"n": count})
    else:
        raise Invalid(_("Choose what belongs to the other person."), field="person")
    return HttpResponseClientRefresh()
