"""Messages that came with no usable identifier."""

from django.http import HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from accounts.pages import MemberRequest, go_to, member_page
from conversations.actions.orphans import bind_orphan, bind_to_new_lead
from conversations.selectors.items import orphans
from core.api.pagination import PageQuery
from core.api.validation import validated
from core.db.paging import page_newest_first
from inbox.contacts.forms import read_contact_form
from inbox.conversations.item_view import entries_of
from inbox.navigation import render_page


@require_safe
@member_page
def unmatched_page(request: MemberRequest) -> HttpResponse:
    rows = orphans(request.caller).select_related("channel__agent", "user")
    page = page_newest_first(rows, "created_at", **validated(PageQuery, request.GET))
    return render_page(
        request, "inbox/unmatched.html", {"page": page, "entries": entries_of(list(page.items))}
    )


@require_POST
@member_page
def bind(request: MemberRequest, message_id: str) -> HttpResponse:
    if lead_id := request.POST.get("lead"):
        bind_orphan(request.caller, message_id, lead_id)
    else:
        bind_to_new_lead(
            request.caller, message_id, *read_contact_form(request.caller.organization, request.POST)
        )
    return go_to(request, reverse("inbox:unmatched"), _("The message is now in the contact's conversation."))
