"""The channels and addresses on which a thread's contact can be answered.

A conversation keeps the few that it has used, newest first, so that no page has to scan the thread.
"""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from channels_app.adapters.registry import sender_for
from channels_app.models import Channel
from conversations.models import Conversation
from core.errors import Conflict
from crm.identifiers import Identifier, IdentifierType, format_identifier
from timeline.models import Item, Visibility

_KEPT_ROUTES = 20


@dataclass(frozen=True)
class Route:
    channel: Channel
    to: Identifier

    @property
    def label(self) -> str:
        return f"{self.channel.name} · {format_identifier(self.to.type, self.to.value)}"

    @property
    def token(self) -> str:
        """Names the route in a form."""
        return f"{self.channel.pk} {self.to.key}"


def remember_route(conversation: Conversation, item: Item) -> None:
    if item.through and not item.address_withdrawn:
        used = {
            "channelId": item.channel_id,
            "type": item.identifier_type,
            "value": item.identifier_value,
            "address": item.address,
            "order": [item.position.timestamp(), item.provider, item.pk],
        }
        conversation.routes = combine_routes([used, *conversation.routes])


def address_to_visitor(item: Item, conversation: Conversation, cause: Item | None = None) -> None:
    """A public event or tool item shows in one web chat at most: the one that the thread last used."""
    if item.visibility != Visibility.PUBLIC:
        return
    if cause and cause.through:
        channel_id, address = cause.channel_id, cause.through
    elif conversation.routes:
        channel_id, address = conversation.routes[0]["channelId"], _address_of(conversation.routes[0])
    else:
        return
    if address.type == IdentifierType.VISITOR:
        item.channel_id, item.through = channel_id, address


def combine_routes(routes: list[dict[str, Any]]) -> list[dict[str, Any]]:
    newest: dict[tuple[str, str], dict[str, Any]] = {}
    for route in sorted(routes, key=lambda route: route["order"], reverse=True):
        newest.setdefault((route["channelId"], _address_of(route).key), route)
    return list(newest.values())[:_KEPT_ROUTES]


def open_routes(conversation: Conversation, channels: list[Channel]) -> list[Route]:
    """Those that can send, the last used first. The lead's identifiers should be prefetched."""
    by_id = {channel.pk: channel for channel in channels}
    wanted: list[tuple[Channel, Identifier | None]]
    wanted = [(by_id[used["channelId"]], _address_of(used)) for used in conversation.routes]
    wanted += [(channel, None) for channel in channels]
    routes: dict[str, Route] = {}
    for channel, used_address in wanted:
        try:
            route = route_on(conversation, channel, used_address)
        except Conflict:
            continue
        routes.setdefault(route.token, route)
    return list(routes.values())


def route_on(conversation: Conversation, channel: Channel, to: Identifier | None = None) -> Route:
    """Without `to`: the address last used on that channel, or else the lead's best confirmed one."""
    sender = sender_for(channel)
    if sender is None:
        raise _no_route(_("“%(channel)s” only receives messages."), channel)
    if channel.agent_id != conversation.agent_id:
        # The contact's answer would land in the other agent's thread.
        raise _no_route(_("“%(channel)s” belongs to another agent."), channel)
    types = sender.capabilities.address_types
    used = [_address_of(route) for route in conversation.routes if route["channelId"] == channel.pk]
    if found := next((each for each in [to, *used] if each and each.type in types), None):
        return Route(channel, found)
    for row in conversation.lead.ranked_identifiers:
        if row.type in types and not row.claimed:
            return Route(channel, row.as_identifier())
    raise _no_route(_("This contact has no confirmed address for “%(channel)s”."), channel)


def _address_of(route: dict[str, Any]) -> Identifier:
    return Identifier(route["type"], route["value"], address=route["address"])


def _no_route(message: str, channel: Channel) -> Conflict:
    return Conflict(message % {"channel": channel.name}, field="channelId", code="no_route")
