"""Creating, changing and connecting channels."""

from typing import Any
from urllib.parse import urlsplit

from django.db import transaction
from rest_framework.exceptions import ValidationError

from accounts.models import Agent
from channels_app.adapters.base import Adapter, ProviderError
from channels_app.adapters.registry import ADAPTERS, adapter_for
from channels_app.canonical import Provider
from channels_app.models import Channel
from core import encryption
from core.errors import Conflict, Invalid, ProviderTrouble


def create_channel(*, agent: Agent, provider: str, name: str, config: dict[str, Any]) -> Channel:
    if provider not in ADAPTERS:
        raise Invalid(f"Channels can be created for: {', '.join(ADAPTERS)}.", field="provider")
    channel = Channel(organization_id=agent.organization_id, agent=agent, provider=provider, name=name)
    _set_config(channel, ADAPTERS[provider], config)
    channel.save()
    return channel


@transaction.atomic
def update_channel(
    channel: Channel, *, name: str = "", agent: Agent | None = None, config: dict[str, Any] | None = None
) -> Channel:
    """Keys missing from `config` keep their values."""
    channel = Channel.objects.select_for_update(no_key=True).get(pk=channel.pk)
    channel.name = name or channel.name
    if agent and agent.pk != channel.agent_id:
        if channel.mode == Channel.Mode.RECEIVE_ONLY:
            raise Conflict("A receive-only channel stays with its agent.", field="agentId")
        channel.agent = agent
    if config:
        adapter, old_host = _live_adapter(channel), _host(channel)
        # With every credential given anew, the old ones need not be readable any more.
        kept = channel.public_config if adapter.credential_keys <= config.keys() else channel.config
        _set_config(channel, adapter, {**kept, **config})
        stale = sorted(adapter.credential_keys - config.keys() - {"webhookSecret"})
        if stale and _host(channel) != old_host:
            # Otherwise anyone who may edit a channel could have its credentials sent to them.
            raise Invalid(f"A new host needs {stale[0]} to be given again.", field=f"config.{stale[0]}")
    channel.save()
    return channel


def connect_channel(channel: Channel) -> str:
    try:
        return _live_adapter(channel).connect(channel.config, channel.webhook_url or "")
    except ProviderError as error:
        raise ProviderTrouble(str(error)) from None


def receive_only_channel(agent: Agent, provider: str) -> Channel:
    channel, _ = Channel.objects.get_or_create(
        organization_id=agent.organization_id,
        agent=agent,
        provider=provider,
        mode=Channel.Mode.RECEIVE_ONLY,
        defaults={"name": f"{Provider(provider).label} (ingest API)"},
    )
    return channel


def _live_adapter(channel: Channel) -> Adapter:
    adapter = adapter_for(channel)
    if adapter is None:
        raise Conflict("This channel is not connected to a provider.", code="channel_not_live")
    return adapter


def _host(channel: Channel) -> str | None:
    return urlsplit(channel.public_config.get("baseUrl", "")).hostname


def _set_config(channel: Channel, adapter: Adapter, config: dict[str, Any]) -> None:
    checker = adapter.config_serializer(data=config)
    if not checker.is_valid():
        raise ValidationError({"config": checker.errors})
    checked = checker.validated_data.items()
    channel.public_config = {key: value for key, value in checked if key not in adapter.credential_keys}
    channel.encrypted_config = encryption.encrypt({k: v for k, v in checked if k in adapter.credential_keys})
