from django import template

from channels_app.adapters.base import Adapter
from channels_app.adapters.registry import ADAPTERS
from channels_app.models import Channel

register = template.Library()


@register.filter
def adapter_of(channel: Channel) -> Adapter:
    """Lets a template ask what the channel's provider can do."""
    return ADAPTERS[channel.provider]
