"""A provider's webhook: verify it, store it, and answer 2xx once it is stored, even if it could not be processed."""

import logging

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from django_scopes import scope

from accounts.locales import in_team_language
from channels_app.adapters.base import Adapter
from channels_app.adapters.registry import adapter_for
from channels_app.journal import new_delivery
from channels_app.lookup import find_channel
from channels_app.models import Channel
from conversations.inbound.deliveries import receive_delivery
from core import limits
from core.errors import Forbidden, NotFound, Unauthorized, Unavailable
from core.http.bodies import admit_body, takes_large_body

logger = logging.getLogger(__name__)


@takes_large_body
@csrf_exempt
@require_http_methods(["GET", "POST"])
def receive_webhook(request: HttpRequest, provider: str, channel_id: str) -> HttpResponse:
    channel = find_channel(channel_id)
    adapter = adapter_for(channel) if channel and channel.provider == provider.upper() else None
    if channel is None or adapter is None:
        raise NotFound("No such channel.")
    config = channel.config
    if request.method == "GET":
        challenge = adapter.handshake(config, request.GET)
        if challenge is None:
            raise Forbidden("This address takes a provider's POST, or its handshake with the right token.")
        return HttpResponse(challenge, content_type="text/plain")

    def read_body() -> bytes:
        admit_body(request, limits.FILE_BYTES)
        return request.body

    if not adapter.verify(config, request, read_body):
        raise Unauthorized("The webhook's secret or signature is missing or wrong.")
    read_body()
    body = adapter.storable(config, request)
    with scope(organization=channel.organization_id), in_team_language(channel.organization):
        channels = [channel, *_siblings(channel, adapter, request)] if adapter.shares_webhooks else [channel]
        deliveries = [new_delivery(each, body, request.headers.get("Content-Type", "")) for each in channels]
        try:
            for delivery in deliveries:
                receive_delivery(delivery)
        except DatabaseError:
            logger.exception("A delivery for %s could not be stored", channel.pk)
            raise Unavailable("The delivery could not be stored. Send it again.") from None
    return adapter.answer(deliveries[0].pk)


def _siblings(channel: Channel, adapter: Adapter, request: HttpRequest) -> list[Channel]:
    """The organization's other channels that this body is also for, and whose own secret it satisfies."""
    others = Channel.objects.filter(
        organization=channel.organization, provider=channel.provider, mode=channel.mode
    )
    return [
        other
        for other in others.exclude(public_config=channel.public_config).select_related("organization")
        if adapter.concerns(request.body, other.public_config)
        and adapter.verify(other.config, request, lambda: request.body)
    ]
