"""What providers tell about addresses, apart from any message."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.dispatch import receiver

from accounts.callers import Actor
from channels_app.adapters.registry import adapter_for
from channels_app.models import Channel
from channels_app.signals import channel_saved
from conversations.identity import announce, identify
from core.db.locks import lock
from core.db.transactions import restartable
from crm.history import Cause
from crm.identifiers import Identifier, normalise, normalise_all
from crm.leads import lock_usable, owner_of
from crm.models import IgnoredIdentifier


@receiver(channel_saved)
def note_configured_address(channel: Channel, **_: Any) -> None:
    adapter = adapter_for(channel)
    if own := adapter and adapter.own_address(channel.public_config):
        learn_own_address(channel, normalise(own, channel.organization.region))


def learn_own_address(channel: Channel, own: Identifier | None) -> None:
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


@restartable
def link_aliases(channel: Channel, identifiers: Sequence[Identifier]) -> None:
    """Only for someone known: news about a stranger makes no contact."""
    usable = lock_usable(channel.organization_id, normalise_all(identifiers, channel.organization.region))
    if any(owner_of(channel.organization_id, each.key) for each in usable):
        cause = Cause(Actor("channel", channel.pk), {"provider": channel.provider, "channelId": channel.pk})
        resolution = identify(channel.organization, usable, cause, name="")
        announce(resolution.changes if resolution else [])
