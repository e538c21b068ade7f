"""From a provider's webhook to messages: verify, commit the delivery, then process it."""

import logging
from collections.abc import Iterable

from django.db import DatabaseError, transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from django_scopes import scope, scopes_disabled

from channels_app.adapters.registry import ADAPTERS, adapter_for
from channels_app.canonical import CanonicalMessage, Event
from channels_app.journal import record_delivery, settle_delivery
from channels_app.models import Channel, Delivery
from channels_app.scrubbing import Subjects, mentions_of, scrub_delivery
from conversations.echoes import EchoMustWait
from conversations.ingest import ingest_message
from conversations.updates import receive_update
from core import limits
from core.bodies import admit_body, takes_large_body
from core.errors import Invalid, NotFound, Unauthorized, Unavailable
from core.payloads import clean_text
from core.transactions import lock
from crm.identifiers import Identifier
from crm.models import IgnoredIdentifier

logger = logging.getLogger(__name__)

# A longer batch, such as a history sync, would outlast the provider's patience.
_EVENTS_PER_REQUEST = 50


@takes_large_body
@csrf_exempt
@require_POST
def receive_webhook(request: HttpRequest, provider: str, channel_id: str) -> HttpResponse:
    with scopes_disabled():  # The channel, once verified, is what names the tenant.
        channels = Channel.objects.select_related("organization")
        channel = channels.filter(pk=channel_id, provider=provider.upper()).first()
    adapter = adapter_for(channel) if channel else None
    if channel is None or adapter is None:
        raise NotFound("No such channel.")

    def read_body() -> bytes:
        admit_body(request, limits.FILE_BYTES)
        return request.body

    if not adapter.verify(channel.config, request.headers, read_body):
        raise Unauthorized("The webhook's secret or signature is missing or wrong.")
    body = read_body()
    with scope(organization=channel.organization_id):
        try:
            delivery = record_delivery(channel, adapter, body, request.headers.get("Content-Type", ""))
        except DatabaseError:
            logger.exception("A delivery for %s could not be stored", channel.pk)
            raise Unavailable("The delivery could not be stored. Send it again.") from None
        try:
            process_delivery(delivery, most_events=_EVENTS_PER_REQUEST)
        except Exception:
            logger.exception("Delivery %s is left to the worker", delivery.pk)
    return JsonResponse({"deliveryId": delivery.pk})


def process_delivery(delivery: Delivery, *, most_events: int | None = None) -> None:
    """Safe to repeat. With more than `most_events` in it, the delivery is left to the worker."""
    channel, body = delivery.channel, bytes(delivery.body)
    delivery.mentions = mentions_of(channel, body, [])
    try:
        events = ADAPTERS[channel.provider].to_canonical(body, channel.pk)
        delivery.mentions = mentions_of(channel, body, events)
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
            if isinstance(event, CanonicalMessage):
                _learn_own_address(delivery.channel, event.own_address)
                is_kept = not ingest_message(delivery.channel, event, delivery=delivery).erased
            else:
                is_kept = receive_update(delivery.channel, event)
            if not is_kept:
                erased.add(event.external_id)
        except EchoMustWait:
            state = Delivery.State.WAITING
        except Exception as error:
            problem = _report(delivery, error)
        else:
            state = Delivery.State.PROCESSED if state == Delivery.State.IGNORED else state
    if erased:
        scrub_delivery(delivery, Subjects(external_ids=erased))
    return (Delivery.State.FAILED if problem else state), problem


def _learn_own_address(channel: Channel, own: Identifier | None) -> None:
    """So that the business never becomes its own contact, on this channel or another."""
    if own is None or own.value == channel.address:
        return
    with transaction.atomic():
        lock("own address", channel.pk)
        Channel.objects.filter(pk=channel.pk).update(address=own.value)
        IgnoredIdentifier.objects.update_or_create(
            organization_id=channel.organization_id, channel=channel, defaults={"key": own.key}
        )
    channel.address = own.value


def _report(delivery: Delivery, error: Exception) -> str:
    logger.error("Delivery %s failed", delivery.pk, exc_info=error)
    # Later lines of a database error quote the row.
    return clean_text(f"{type(error).__name__}: {error}".splitlines()[0][:500])
