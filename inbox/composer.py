"""Writing from the thread's page."""

from typing import Any

from django.http import HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from rest_framework import serializers

from accounts.pages import MemberRequest, member_page
from channels_app.models import Channel
from conversations.api.messages import ReplySerializer
from conversations.models import Conversation
from conversations.replies import Draft, retry_reply, write_reply
from conversations.routes import Route, open_routes
from conversations.threads import access_conversation
from core.api.fields import Choice, MessageText, Text
from core.api.plumbing import validated
from core.errors import Conflict
from core.payloads import parse_json
from integrations.translation import preview_reply, reply_language
from timeline.models import Visibility
from timeline.parts import OWN_FILE_URL


class ComposerForm(serializers.Serializer):
    text = MessageText(default="")
    visibility = Choice(Visibility.values, default=Visibility.PUBLIC.value)
    route = Text(default="", allow_blank=True)
    file = serializers.RegexField(rf"^{OWN_FILE_URL.pattern}\Z", default="", allow_blank=True)
    as_written = serializers.BooleanField(default=False)
    # The part from a preview, as JSON.
    translation = Text(default="", allow_blank=True)
    # Stays the same when the page tries a draft again.
    key = Text(default="", allow_blank=True)


def composer_context(conversation: Conversation) -> dict[str, Any]:
    routes = _routes(conversation)
    # Otherwise a quick answer to an email could leave by WhatsApp without anyone choosing that.
    last_channel = conversation.routes[0]["channelId"] if conversation.routes else None
    return {
        "routes": routes,
        "reply_language": reply_language(conversation),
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
    parts = [{"type": "file", "url": form["file"]}] if form["file"] else []
    if form["translation"] and route and not form["as_written"]:
        parts += validated(ReplySerializer, {"parts": [parse_json(form["translation"].encode())]})["parts"]
    draft = Draft(
        text=form["text"].replace("\r\n", "\n").strip(),
        parts=parts,
        translate=not form["as_written"],
        visibility=form["visibility"],
        channel_id=route.channel.pk if route else None,
        to=route.to if route else None,
    )
    write_reply(request.caller, conversation.pk, draft, request_key=form["key"])
    return HttpResponse(status=204)


@require_POST
@member_page
def retry(request: MemberRequest, message_id: str) -> HttpResponse:
    retry_reply(request.caller, message_id, translate="as_written" not in request.POST)
    return HttpResponse(status=204, headers={"HX-Trigger": "changed"})


@require_POST
@member_page
def preview_translation(request: MemberRequest, conversation_id: str) -> HttpResponse:
    conversation = access_conversation(request.caller.organization, conversation_id)
    return JsonResponse(preview_reply(conversation, validated(ComposerForm, request.POST)["text"]))


def _routes(conversation: Conversation) -> list[Route]:
    channels = Channel.objects.filter(organization=conversation.organization_id).order_by("id")
    return open_routes(conversation, list(channels))
