"""Taking one person, or one message, out of the stored deliveries, and leaving the rest of each batch."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import transaction
from django.db.models import Q

from channels_app.adapters.registry import ADAPTERS
from channels_app.canonical import Aliases, CanonicalMessage, Event, MessageUpdate
from channels_app.models import Channel, Delivery
from core.errors import Invalid
from core.formats.payloads import parse_json
from core.hashing import lock_number
from crm.identifiers import Identifier, IdentifierType, normalise_all, stored_spellings

ERASED_BODY = b"[erased]"

# What providers put around a number: "whatsapp:+55…", "55…:12@s.whatsapp.net".
_AROUND_NUMBER = re.compile(r"^(whatsapp:)?\+?|(:\d+)?@[a-z.]+$")


@dataclass(frozen=True)
class Subjects:
    identifiers: Collection[Identifier] = ()
    external_ids: Collection[str] = ()

    def marks(self, channel: Channel) -> set[int]:
        # A provider's ids mean something only within their channel.
        return {lock_number(channel.organization_id, each.key) for each in self.identifiers} | {
            lock_number(channel.pk, external_id) for external_id in self.external_ids
        }

    def named_by(self, value: Any) -> bool:
        if isinstance(value, dict):
            return any(map(self.named_by, value.values()))
        if isinstance(value, list):
            return any(map(self.named_by, value))
        return isinstance(value, str) and not self._spellings.isdisjoint(
            {value, _AROUND_NUMBER.sub("", value)}
        )

    @cached_property
    def _spellings(self) -> set[str]:
        addresses = [each for each in self.identifiers if each.type != IdentifierType.EXTERNAL]
        return {x.removeprefix("+") for each in addresses for x in stored_spellings(each)} | {
            *self.external_ids
        }


def subject_hashes_of(channel: Channel, body: bytes, events: Iterable[Event]) -> list[int]:
    identifiers, external_ids = list(ADAPTERS[channel.provider].addresses_in(body)), set()
    for event in events:
        external_ids |= _ids_of([event])
        if isinstance(event, CanonicalMessage | Aliases):
            identifiers += event.identifiers
        if isinstance(event, CanonicalMessage):
            # A quote repeats the words of the message that it answers.
            external_ids |= {
                p["externalId"] for p in event.parts if p["type"] == "reply-to" and "externalId" in p
            }
    return sorted(
        Subjects(normalise_all(identifiers, channel.organization.region), external_ids).marks(channel)
    )


def scrub_deliveries(channel: Channel, subjects: Subjects) -> set[str]:
    """Returns the provider's ids of the messages and updates that went."""
    deliveries = Delivery.objects.filter(channel=channel)
    # One that has not been processed has no hashes yet, so it is read to find out.
    unread = Q(retry_at__isnull=False) | Q(state=Delivery.State.FAILED)
    ids = set(deliveries.filter(unread).values_list("id", flat=True))
    ids |= set(
        deliveries.filter(subject_hashes__overlap=list(subjects.marks(channel))).values_list("id", flat=True)
    )
    gone: set[str] = set()
    for delivery_id in sorted(ids):
        gone |= scrub_delivery(Delivery(pk=delivery_id, channel=channel), subjects)
    return gone


@transaction.atomic
def scrub_delivery(delivery: Delivery, subjects: Subjects) -> set[str]:
    rows, channel = Delivery.objects.filter(pk=delivery.pk), delivery.channel
    stored, facts = rows.select_for_update(no_key=True).values_list("body", "facts").first() or (
        ERASED_BODY,
        {},
    )
    body = bytes(stored)
    marks, events = subjects.marks(channel), _events(channel, body, facts)
    if marks.isdisjoint(subject_hashes_of(channel, body, events)):
        return set()
    body = _without(body, subjects)
    left = _events(channel, body, facts)
    delivery.subject_hashes = subject_hashes_of(channel, body, left)
    if not marks.isdisjoint(delivery.subject_hashes):
        body, left, delivery.subject_hashes = ERASED_BODY, [], []
    rows.update(body=body, subject_hashes=delivery.subject_hashes, error="")
    return _ids_of(events) - _ids_of(left)


def _ids_of(events: Iterable[Event]) -> set[str]:
    return {event.external_id for event in events if isinstance(event, CanonicalMessage | MessageUpdate)}


def _events(channel: Channel, body: bytes, facts: dict[str, Any]) -> list[Event]:
    try:
        return ADAPTERS[channel.provider].to_canonical(body, channel.pk, channel.public_config | facts)
    except Exception:  # A body that the adapter cannot read must not stop an erasure.
        return []


def _without(body: bytes, subjects: Subjects) -> bytes:
    """Providers batch in lists, so the entries that name the subjects go. With no such list, all goes."""

    def prune(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prune(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [entry for entry in map(prune, value) if not subjects.named_by(entry)]
        return value

    try:
        rest = prune(parse_json(body))
    except Invalid:
        return ERASED_BODY
    return ERASED_BODY if subjects.named_by(rest) else json.dumps(rest, ensure_ascii=False).encode()
