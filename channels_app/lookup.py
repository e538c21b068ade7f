"""Finding the channel of an incoming message. This runs for every message, so it is named SQL."""

from accounts.models import Organization
from channels_app.models import Channel
from core.db.statements import Columns, Row, Statement, run_prepared

_CHANNEL = Columns(Channel, "channel")
_ORGANIZATION = Columns(Organization, "organization")
_CHANNELS = f"""
    SELECT {_CHANNEL}, {_ORGANIZATION}
    FROM channels_app_channel channel JOIN accounts_organization organization ON organization.id = organization_id
"""
_CHANNEL_BY_ID = _CHANNELS + "WHERE channel.id = %(channel)s"
_CHANNELS_OF_AGENT = Statement(
    _CHANNELS
    + "WHERE organization_id = %(organization)s AND agent_id = %(agent)s AND provider = %(provider)s"
)


def find_channel(channel_id: str) -> Channel | None:
    """In any organization, because it is a webhook's channel that tells which organization the webhook is for."""
    rows = run_prepared(_CHANNEL_BY_ID, {"channel": channel_id})
    return _read_channel(rows[0]) if rows else None


def channels_of_agent(organization_id: str, agent_id: str, provider: str) -> list[Channel]:
    return [
        _read_channel(row)
        for row in _CHANNELS_OF_AGENT.run(organization_id, agent=agent_id, provider=provider)
    ]


def _read_channel(row: Row) -> Channel:
    channel = _CHANNEL.read(row)
    channel.organization = _ORGANIZATION.read(row, start=len(_CHANNEL))
    return channel
