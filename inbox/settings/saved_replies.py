"""The page of saved replies."""

from django.db import transaction
from django.http import HttpResponse, QueryDict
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
from inbox.settings.stale_forms import Boxes


class SavedReplyForm(serializers.Serializer):
    shortcut = Text(max_length=limits.TAG_CHARACTERS)
    text = Text(max_length=limits.SAVED_REPLY_CHARACTERS)


@get_or_post
@member_page
def saved_replies_page(request: MemberRequest) -> HttpResponse:
    organization, form = request.caller.organization, request.POST
    replies = SavedReply.objects.filter(organization=organization)
    if request.method == "GET":
        listed = [(reply, _boxes(reply)) for reply in replies.order_by("shortcut")]
        return render_page(request, "settings/saved_replies.html", {"replies": listed})
    if "delete" not in form and not form.get("id"):
        save_reply(organization, None, **_read(form))
        return go_to(request, request.path, _("Saved."))
    with transaction.atomic():
        reply = access(replies.select_for_update(), organization, form.get("id", ""))
        if "delete" in form:
            _boxes(reply).require_unchanged(form)
            reply.delete()
        else:
            save_reply(organization, reply.pk, **_read(_boxes(reply).merge(form)))
    return go_to(request, request.path, _("Saved."))


def _boxes(reply: SavedReply) -> Boxes:
    return Boxes({"shortcut": reply.shortcut, "text": reply.text})


def _read(form: QueryDict) -> dict[str, str]:
    given = {
        "shortcut": form.get("shortcut", "").lstrip("/ "),
        "text": form.get("text", "").replace("\r\n", "\n"),
    }
    return validated(SavedReplyForm, given)
