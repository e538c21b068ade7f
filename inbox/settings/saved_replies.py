"""The page of saved replies."""

from django.http import HttpResponse
from django.utils.translation import gettext as _
from rest_framework import serializers

from accounts.callers import access
from accounts.pages import MemberRequest, get_or_post, go_to, member_page
from conversations.actions.saved_replies import save_reply
from conversations.models import SavedReply
from core import limits
from core.api.fields import Text
from core.api.validation import validated
from inbox.navigation import render_page


class SavedReplyForm(serializers.Serializer):
    shortcut = Text(max_length=limits.TAG_CHARACTERS)
    text = Text(max_length=limits.SAVED_REPLY_CHARACTERS)


@get_or_post
@member_page
def saved_replies_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    replies = SavedReply.objects.filter(organization=organization)
    if request.method == "GET":
        return render_page(request, "settings/saved_replies.html", {"replies": replies.order_by("shortcut")})
    if "delete" in form:
        access(replies, organization, form.get("id", "")).delete()
    else:
        given = {
            "shortcut": form.get("shortcut", "").lstrip("/ "),
            "text": form.get("text", "").replace("\r\n", "\n"),
        }
        save_reply(organization, form.get("id"), **validated(SavedReplyForm, given))
    return go_to(request, request.path, _("Saved."))
