"""Comparing and merging two contacts, the review queue, and the list of merges."""

from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh
from rest_framework import serializers

from accounts.actors import name_actors
from accounts.pages import MemberRequest, get_or_post, go_to, member_page
from conversations.contacts import merging
from core.api.fields import Id
from core.api.pagination import PageQuery
from core.api.validation import validated
from core.db.paging import page_newest_first
from crm.identity.doubts import doubtful_leads
from crm.leads import access_lead
from crm.merging.suggestions import review_queue
from crm.models import LeadMerge
from inbox.contacts.contact import contact_url
from inbox.contacts.listing import render_tab
from inbox.navigation import render_page

_DOUBTFUL_PER_PAGE = 10


class OtherQuery(serializers.Serializer):
    lead = Id(required=False)
    then = serializers.ChoiceField(["suggestions"], required=False)


@get_or_post
@member_page
def merge_page(request: MemberRequest, lead_id: str) -> HttpResponse:
    organization, query = request.caller.organization, validated(OtherQuery, request.GET)
    if "lead" not in query:
        return render_page(request, "contacts/merge.html", {"lead": access_lead(organization, lead_id)})
    if request.method == "GET":
        comparison = merging.compare(request.caller, lead_id, query["lead"])
        context = {"lead": comparison.winner, "comparison": comparison, "then": query.get("then")}
        return render_page(request, "contacts/merge.html", context)
    merge = merging.merge_contacts(request.caller, lead_id, query["lead"], merging.read_choices(request.POST))
    url = reverse("contacts:suggestions") if "then" in query else contact_url(merge.winner)
    return go_to(request, url, _("Merged. You can undo it in the contact's history."))


@require_safe
@member_page
def suggestions_page(request: MemberRequest) -> HttpResponse:
    organization, query = request.caller.organization, validated(PageQuery, request.GET)
    doubtful_cursor = validated(PageQuery, {"cursor": request.GET.get("doubtful", "")})["cursor"]
    context = {
        "page": review_queue(organization, **query),
        "doubtful": doubtful_leads(organization, cursor=doubtful_cursor, limit=_DOUBTFUL_PER_PAGE),
    }
    return render_tab(request, "contacts/suggestions.html", context)


@require_POST
@member_page
def dismiss(request: MemberRequest, suggestion_id: str) -> HttpResponse:
    merging.dismiss_suggestion(request.caller, suggestion_id)
    # A card beside a contact just goes away, so that nothing that is being typed there is lost.
    return HttpResponse() if "stay" in request.POST else HttpResponseClientRefresh()


@require_safe
@member_page
def merges_page(request: MemberRequest) -> HttpResponse:
    merges = LeadMerge.objects.filter(organization=request.caller.organization)
    page = page_newest_first(merges, "created_at", **validated(PageQuery, request.GET))
    names = name_actors(merge.actor for merge in page.items)
    rows = [(merge, names.get(merge.actor["id"])) for merge in page.items]
    return render_tab(request, "contacts/merges.html", {"page": page, "rows": rows})


@require_POST
@member_page
def undo(request: MemberRequest, merge_id: str) -> HttpResponse:
    merging.undo_merge(request.caller, merge_id)
    messages.success(request, _("They are two contacts again, and will not be merged automatically."))
    return HttpResponseClientRefresh()
