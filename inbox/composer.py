"""Writing from the thread's page."""

from typing import Any

from django.http import HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from rest_framework import serializers

from accounts.pages import MemberRequest, member_page
from channels_app.models import Channel
from conversations.models import Conversation
from conversations.replies import Draft, retry_reply, write_reply
from conversations.routes import Route, open_routes
from conversations.threads import access_conversation
from core.api.fields import Choice, MessageText, Text
from core.api.plumbing import validated
from core.errors import Conflict
from timeline.models import Visibility
from timeline.parts import OWN_FILE_URL


class ComposerForm(serializers.Serializer):
    text = MessageText(default="")
    visibility = Choice(Visibility.values, default=Visibility.PUBLIC.value)
    route = Text(default="", allow_blank=True)
    file = serializers.RegexField(rf"^{OWN_FILE_URL.pattern}\Z", default="", allow_blank=True)
    # Stays the same when the page tries a draft again.
    key = Text(default="", allow_blank=True)


def composer_context(conversation: Conversation) -> dict[str, Any]:
    routes = _routes(conversation)
    # Otherwise a quick answer to an email could leave by WhatsApp without anyone choosing that.
    last_channel = conversation.routes[0]["channelId"] if conversation.routes else None
    return {
        "routes": routes,
        "must_choose_route": bool(routes) and last_channel not in (None, routes[0].channel.pk),
    }


@require_POST
@member_page
def reply(request: MemberRequest, conversation_id: str) -> HttpResponse:
    conversation = access_conversation(request.caller.organization, conversation_id)
    form = validated(ComposerForm, request.POST)
    route = None
    if form["visibility"] == Visibility.PUBLIC:
        route = next((each for each in _routes(conversation) if each.token == form["route"]), None)
        if route is None:
            raise Conflict(_("Choose a channel on which this contact can be reached."), field="route")
    draft = Draft(
        text=form["text"].replace("\r\n", "\n").strip(),
        parts=[{"type": "file", "url": form["file"]}] if form["file"] else [],
        visibility=form["visibility"],
        channel_id=route.channel.pk if route else None,
        to=route.to if route else None,
    )
    write_reply(request.caller, conversation.pk, draft, request_key=form["key"])
    return HttpResponse(status=204)


@require_POST
@member_page
def retry(request: MemberRequest, message_id: str) -> HttpResponse:
    retry_reply(request.caller, message_id)
    return HttpResponse(status=204, headers={"HX-Trigger": "changed"})


def _routes(conversation: Conversation) -> list[Route]:
    channels = Channel.objects.filter(organization=conversation.organization_id).order_by("id")
    return open_routes(conversation, list(channels))
