from channels_app.adapters.base import Adapter, Sender
from channels_app.adapters.evolution.adapter import EvolutionAdapter
from channels_app.adapters.simulated import SimulatedSender
from channels_app.canonical import Provider
from channels_app.models import Channel

ADAPTERS: dict[str, Adapter] = {
    Provider.EVOLUTION: EvolutionAdapter(),
}


def adapter_for(channel: Channel) -> Adapter | None:
    """None for a channel that never talks to a provider."""
    return ADAPTERS.get(channel.provider) if channel.mode == Channel.Mode.LIVE else None


def sender_for(channel: Channel) -> Sender | None:
    return SimulatedSender() if channel.mode == Channel.Mode.SIMULATED else adapter_for(channel)
