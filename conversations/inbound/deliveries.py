"""Making messages of a delivery that has been committed."""

import logging
from collections.abc import Iterable
from dataclasses import replace

from django.core.files.base import ContentFile
from django.db import transaction

from channels_app import health
from channels_app.adapters.registry import ADAPTERS
from channels_app.canonical import Aliases, CanonicalMessage, ConnectionChange, Event, MessageUpdate
from channels_app.journal import settle_delivery
from channels_app.models import Channel, Delivery
from channels_app.scrubbing import Subjects, scrub_delivery, subject_hashes_of
from conversations.contacts.identify import link_aliases
from conversations.contacts.tombstones import is_erased_history
from conversations.inbound.ingest import ingest_message
from conversations.inbound.own_address import learn_own_address
from conversations.inbound.updates import receive_update
from conversations.outbound.echoes import EchoMustWait
from conversations.thread.provider_ids import lock_key
from core.errors import Invalid
from core.formats.payloads import clean_text
from timeline.files import store_upload

logger = logging.getLogger(__name__)


def process_delivery(delivery: Delivery, *, most_events: int | None = None) -> None:
    """Safe to repeat. With more than `most_events` in it, the delivery is left to the worker."""
    channel, body = delivery.channel, bytes(delivery.body)
    try:
        delivery.subject_hashes = subject_hashes_of(channel, body, [])
        events = ADAPTERS[channel.provider].to_canonical(
            body, channel.pk, channel.public_config | delivery.facts
        )
        delivery.subject_hashes = subject_hashes_of(channel, body, events)
    except Invalid as error:
        settle_delivery(delivery, Delivery.State.IGNORED, error.message)
    except Exception as error:
        settle_delivery(delivery, Delivery.State.FAILED, _report(delivery, error))
    else:
        if most_events and len(events) > most_events:
            settle_delivery(delivery, Delivery.State.WAITING)
        else:
            settle_delivery(delivery, *_process_events(delivery, events))


def _process_events(delivery: Delivery, events: Iterable[Event]) -> tuple[Delivery.State, str]:
    """Each has its own transaction, so one that fails holds up no other."""
    state, problem = Delivery.State.IGNORED, ""
    erased: set[str] = set()
    for event in events:
        try:
            erased |= _process_event(delivery, event)
        except EchoMustWait:
            state = Delivery.State.WAITING
        except Exception as error:
            problem = _report(delivery, error)
        else:
            state = Delivery.State.PROCESSED if state == Delivery.State.IGNORED else state
    if erased:
        scrub_delivery(delivery, Subjects(external_ids=erased))
    return (Delivery.State.FAILED if problem else state), problem


def _process_event(delivery: Delivery, event: Event) -> set[str]:
    """Returns the provider's id if it is about a message that was erased."""
    channel = delivery.channel
    if isinstance(event, ConnectionChange):
        if not delivery.attempts:  # Replayed, it would be old news.
            health.set_problem(channel, receiving=event.problem, sending=None if event.problem else "")
    elif isinstance(event, Aliases):
        link_aliases(channel, event.identifiers)
    elif isinstance(event, MessageUpdate):
        if event.breaks_channel and not delivery.attempts:
            health.set_problem(channel, sending=event.text)
        return set() if receive_update(channel, event) else {event.external_id}
    else:
        learn_own_address(channel, event.own_address)
        return (
            {event.external_id}
            if ingest_message(channel, _with_files_stored(channel, event), delivery=delivery).erased
            else set()
        )
    return set()


def _with_files_stored(channel: Channel, message: CanonicalMessage) -> CanonicalMessage:
    """Files that came inside the payload are written before any lock is held, and not again for a repeat."""
    at_hand = [media for media in message.media if media.content]
    if not at_hand:
        return message
    with transaction.atomic():
        state = lock_key(channel, message.key)
        if state.item_id or state.is_erased or is_erased_history(channel, message, by_provider=True):
            return replace(message, media=())
    parts = [
        store_upload(
            channel.organization, ContentFile(media.content, "file"), media.media_type, name=media.filename
        )
        | media.details
        for media in at_hand
    ]
    return replace(
        message, parts=(*message.parts, *parts), media=tuple(x for x in message.media if not x.content)
    )


def _report(delivery: Delivery, error: Exception) -> str:
    logger.error("Delivery %s failed", delivery.pk, exc_info=error)
    # Later lines of a database error quote the row.
    return clean_text(f"{type(error).__name__}: {error}".splitlines()[0][:500])
