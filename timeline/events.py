"""The types of event, and the sentence that describes each."""

from datetime import datetime
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from timeline.parts import Part


class EventType(models.TextChoices):
    ASSIGNED = "assigned", gettext_lazy("%(actor)s assigned this to %(target)s")
    UNASSIGNED = "unassigned", gettext_lazy("%(actor)s unassigned %(target)s")
    PARTICIPANT_REQUESTED = "participant_requested", gettext_lazy("%(actor)s asked for %(target)s")
    PARTICIPANT_JOINED = "participant_joined", gettext_lazy("%(target)s joined")
    PARTICIPANT_LEFT = "participant_left", gettext_lazy("%(target)s left")
    STATUS_CHANGED = "status_changed", gettext_lazy("%(actor)s set the status to %(after)s")
    PRIORITY_CHANGED = "priority_changed", gettext_lazy("%(actor)s set the priority to %(after)s")
    TAG_ADDED = "tag_added", gettext_lazy("%(actor)s added the tag %(target)s")
    TAG_REMOVED = "tag_removed", gettext_lazy("%(actor)s removed the tag %(target)s")
    RESOLVED = "resolved", gettext_lazy("%(actor)s resolved this")
    REOPENED = "reopened", gettext_lazy("%(actor)s reopened this")
    VISITOR_BLOCKED = "visitor_blocked", gettext_lazy("%(actor)s blocked the contact")
    VISITOR_UNBLOCKED = "visitor_unblocked", gettext_lazy("%(actor)s unblocked the contact")
    VISITOR_IDENTIFIED = "visitor_identified", gettext_lazy("%(actor)s identified the contact")
    MESSAGE_BOUND = "message_bound", gettext_lazy("%(actor)s put an unmatched message here")
    MESSAGE_MOVED = "message_moved", gettext_lazy("%(actor)s moved a message to another contact")
    AI_PAUSED = "ai_paused", gettext_lazy("%(actor)s paused the AI")
    AI_RESUMED = "ai_resumed", gettext_lazy("%(actor)s resumed the AI")
    AI_SILENT = "ai_silent", gettext_lazy("The AI did not answer in time")
    AI_RUNAWAY = "ai_runaway", gettext_lazy("The AI wrote too often, and may be answering another bot")
    ASSIGNEE_LEFT = "assignee_left", gettext_lazy("%(target)s, who had this, is no longer a member")
    PERSON_CALLED = "person_called", gettext_lazy("A person has been asked to answer in the web chat")
    NO_REPLY_NEEDED = "no_reply_needed", gettext_lazy("%(actor)s said that no reply is needed")
    MESSAGE_FAILED = "message_failed", gettext_lazy("A message was not delivered")
    LANGUAGE_CHANGED = "language_changed", gettext_lazy("%(actor)s changed the contact's language")


# Each of these says why a conversation needs a person.
CALLS_FOR_A_PERSON = (
    EventType.PARTICIPANT_REQUESTED,
    EventType.AI_SILENT,
    EventType.AI_RUNAWAY,
    EventType.ASSIGNEE_LEFT,
)

PUBLIC_EVENTS = (
    EventType.PERSON_CALLED,
    EventType.PARTICIPANT_JOINED,
    EventType.PARTICIPANT_LEFT,
    EventType.RESOLVED,
    EventType.REOPENED,
)


def describe_event(part: Part) -> str:
    """For a part that an action wrote."""
    if part["eventType"] not in EventType:
        return part["eventType"]
    after = part.get("after")
    facts = {
        "actor": _name(part.get("actor")),
        "target": _name(part["target"]) if part.get("target") else _("a person"),
        "after": _(after.capitalize()).lower() if isinstance(after, str) else "",
    }
    sentence = str(EventType(part["eventType"]).label) % facts
    if until := part.get("until"):
        moment = timezone.localtime(datetime.fromisoformat(until))
        sentence = _("%(sentence)s until %(time)s") % {
            "sentence": sentence,
            "time": date_format(moment, "j M, H:i"),
        }
    elif part["eventType"] == EventType.AI_PAUSED and after == "resolved":
        sentence = _("%(sentence)s until this is resolved") % {"sentence": sentence}
    return f"{sentence}: {part['message']}" if part.get("message") else sentence


def _name(party: dict[str, Any] | None) -> str:
    party = party or {}
    unnamed = {"contact": _("The contact"), "agent": _("The AI"), "phone": _("A reply from the phone")}
    return party.get("name") or unnamed.get(party.get("type", ""), "Conversas")
