from channels_app.adapters.base import Adapter, Capabilities, Sender
from channels_app.adapters.evolution.adapter import EvolutionAdapter
from channels_app.adapters.mail.adapter import EmailAdapter
from channels_app.adapters.simulated import SimulatedSender
from channels_app.adapters.telegram.adapter import TelegramAdapter
from channels_app.adapters.twilio.adapter import TwilioAdapter
from channels_app.adapters.waba.adapter import WabaAdapter
from channels_app.adapters.web import WebAdapter
from channels_app.canonical import Provider
from channels_app.models import Channel
from crm.identifiers import Identifier

ADAPTERS: dict[str, Adapter] = {
    Provider.EVOLUTION: EvolutionAdapter(),
    Provider.WABA: WabaAdapter(),
    Provider.EMAIL: EmailAdapter(),
    Provider.WEB: WebAdapter(),
    Provider.TELEGRAM: TelegramAdapter(),
    Provider.TWILIO: TwilioAdapter(),
}


def adapter_for(channel: Channel) -> Adapter | None:
    """None for a channel that never talks to a provider."""
    return ADAPTERS.get(channel.provider) if channel.mode == Channel.Mode.LIVE else None


def sender_for(channel: Channel) -> Sender | None:
    if channel.mode == Channel.Mode.SIMULATED:
        return SimulatedSender(ADAPTERS[channel.provider].capabilities)
    return adapter_for(channel)


def capabilities_of(channel: Channel, to: Identifier | None = None) -> Capabilities | None:
    """None for a channel that cannot send."""
    sender = sender_for(channel)
    return sender.capabilities_for(channel.public_config, to) if sender else None
