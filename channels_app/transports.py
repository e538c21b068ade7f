"""Addresses that name the network to use, such as "whatsapp:+12025550100".

One Twilio number can reach one phone both by SMS and by WhatsApp, and only this prefix tells the two apart.
"""

from dataclasses import dataclass, replace

from crm.identifiers import Identifier


@dataclass(frozen=True)
class Transport:
    # It is part of the tokens that name a reply's target, so it must not change.
    key: str
    label: str
    has_whatsapp_marks: bool = False

    @property
    def prefix(self) -> str:
        return f"{self.key}:"


WHATSAPP = Transport("whatsapp", "WhatsApp", has_whatsapp_marks=True)


def transport_of(address: str) -> Transport | None:
    """None for an address that is reached in its channel's usual way."""
    return WHATSAPP if address.startswith(WHATSAPP.prefix) else None


def without_transport(identifier: Identifier) -> Identifier:
    """For use on another channel, where a "whatsapp:" prefix would turn an SMS into a WhatsApp message."""
    if ":" in identifier.address:
        return replace(identifier, address=identifier.value)
    return identifier
