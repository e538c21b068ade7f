"""A lead's history in plain words."""

from typing import Any

from django.utils.translation import gettext as _

from crm.history import gained_identifiers
from crm.identifiers import format_identifier
from crm.models import LeadHistory

Action = LeadHistory.Action


def describe_history(entry: LeadHistory) -> str:
    if entry.action == Action.NAMED:
        return _("Named %(name)s") % {"name": entry.after["name"]}
    return describe_identification(entry.action, gained_identifiers(entry))


def describe_identification(action: str, identifiers: list[dict[str, Any]]) -> str:
    wordings: dict[str, str] = {
        Action.CREATED: _("New contact: %(identifiers)s"),
        Action.LINKED: _("Linked %(identifiers)s"),
        Action.MERGED: _("Merged with the contact %(identifiers)s"),
    }
    return wordings[action] % {"identifiers": ", ".join(map(_describe_identifier, identifiers))}


def _describe_identifier(identifier: dict[str, Any]) -> str:
    text = format_identifier(identifier["type"], identifier["value"])
    return _("%(identifier)s (not confirmed)") % {"identifier": text} if identifier["claimed"] else text
