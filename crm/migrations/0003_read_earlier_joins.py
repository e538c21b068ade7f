"""Reads two things from the leads' history: which phone each WhatsApp id came with, and which joins are doubtful."""

import re
from typing import Any

from django.db import migrations

_WHATSAPP_IDS = ("WHATSAPP_USER", "WHATSAPP_LID")


def _keys(identifiers: list[dict[str, Any]], *kinds: str) -> list[str]:
    """Of the confirmed identifiers of these kinds, or of any kind."""
    return [
        re.sub(r"^PHONE:\+549(\d{10})$", r"PHONE:+54\1", f"{each['type']}:{each['value']}")
        for each in identifiers
        if not each["claimed"] and (not kinds or each["type"] in kinds)
    ]


def _gained_rivals(entry: Any) -> set[str]:
    """The phones that a lead with another phone gained through a phone or email alone, and likewise the emails."""
    given, before, after = (
        entry.evidence["identifiers"],
        entry.before["identifiers"],
        entry.after["identifiers"],
    )
    ties = set(_keys(given)) & set(_keys(before))
    if not ties or ties & set(_keys(given, "EXTERNAL", "TELEGRAM", "VISITOR")):
        return set()
    if ties & set(_keys(given, *_WHATSAPP_IDS)) and not ties & set(_keys(given, "PHONE")):
        return set()
    gained: set[str] = set()
    for kind in ("PHONE", "EMAIL"):
        if set(_keys(before, kind)) - ties:
            gained |= set(_keys(after, kind)) - set(_keys(before, kind))
    return gained


def read_history(apps: Any, schema_editor: Any) -> None:
    identifiers = apps.get_model("crm", "ContactIdentifier").objects.filter(claimed=False)
    doubts = apps.get_model("crm", "DoubtfulJoin").objects
    entries = apps.get_model("crm", "LeadHistory").objects.filter(
        action__in=["created", "linked", "merged"], evidence__identifiers__1__isnull=False
    )
    # A merge that has a suggestion's evidence was decided by a person.
    for entry in entries.exclude(evidence__has_key="suggestionId").order_by("id").iterator():
        owned, given = identifiers.filter(organization=entry.organization_id), entry.evidence["identifiers"]
        phones = _keys(given, "PHONE")
        for kind in _WHATSAPP_IDS if phones else ():
            ids = _keys(given, kind)
            for key, phone in zip(
                ids, phones if len(phones) == len(ids) else phones[:1] * len(ids), strict=True
            ):
                owned.filter(key=key).update(seen_with=phone)
        if entry.before and (gained := _gained_rivals(entry)):
            first_persons = owned.filter(key__in=_keys(entry.before["identifiers"])).values("lead")
            if owned.filter(key__in=gained, lead__in=first_persons).exists():
                doubts.create(organization_id=entry.organization_id, entry=entry)


class Migration(migrations.Migration):
    dependencies = [("crm", "0002_shared_addresses")]

    operations = [migrations.RunPython(read_history, migrations.RunPython.noop)]
