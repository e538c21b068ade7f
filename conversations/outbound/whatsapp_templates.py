"""Replies that are WhatsApp templates."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from accounts.callers import Caller, access
from channels_app.models import Channel
from channels_app.services import approved_templates
from conversations.access import access_conversation
from conversations.outbound.drafts import Draft, choose_target
from core.errors import Invalid, ProviderTrouble


def with_template(
    caller: Caller,
    draft: Draft,
    conversation_id: str | None,
    *,
    name: str,
    language: str,
    parameters: list[str],
    components: list[Any] | None = None,
) -> Draft:
    """Asks the provider for the template's words, so call it before any lock is held."""
    if conversation_id:
        channel = choose_target(caller, access_conversation(caller, conversation_id), draft).channel
    else:
        channel = access(
            Channel.objects.all(), caller.organization, draft.channel_id or "", field="channelId"
        )
    # Meta refuses line breaks and runs of spaces.
    parameters = [" ".join(each.split()) for each in parameters]
    known = None
    with suppress(ProviderTrouble):  # The template can be sent without its words being known.
        known = next(
            (x for x in approved_templates(channel) if (x.name, x.language) == (name, language)), None
        )
    if known and components is None:
        if len(parameters) != len(known.slots):
            raise Invalid(
                _("This template's parameters number %(n)d.") % {"n": len(known.slots)},
                field="template.parameters",
            )
        text, components = known.fill(parameters)
    else:
        text = draft.text or " · ".join([name, *parameters])
        body = {"type": "body", "parameters": [{"type": "text", "text": each} for each in parameters]}
        if components is None:
            components = [body] if parameters else []
    part = {
        "type": "template",
        "name": name,
        "language": language,
        "parameters": parameters,
        "components": components,
    }
    return replace(draft, text=text, parts=[*draft.parts, part], channel_id=channel.pk)
