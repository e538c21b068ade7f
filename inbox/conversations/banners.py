"""What is wrong for the whole team, shown above the list."""

from dataclasses import dataclass

from django.db.models import Count

from accounts.callers import Caller
from channels_app.health import failing_channels
from conversations.access import visible_conversations, visible_items
from conversations.models import Outgoing


@dataclass(frozen=True)
class ChannelTrouble:
    channel_id: str
    name: str
    problem: str
    cannot_send: bool
    queued: int


@dataclass(frozen=True)
class Banners:
    channels: list[ChannelTrouble]
    # Each agent's name, and in how many conversations its AI has not answered.
    silent_agents: list[tuple[str, int]]


def find_banners(caller: Caller) -> Banners:
    failing = list(failing_channels(caller.organization.pk))
    queued: dict[str | None, int] = {}
    if any(channel.sending_problem for channel in failing):
        outbox = Outgoing.objects.filter(organization=caller.organization).values("item")
        queued = dict(
            visible_items(caller).filter(pk__in=outbox).values_list("channel").annotate(Count("id"))
        )
    silent = visible_conversations(caller).filter(needs_person=True, ai_is_silent=True, has_undelivered=False)
    return Banners(
        [
            ChannelTrouble(x.pk, x.name, x.problem, bool(x.sending_problem), queued.get(x.pk, 0))
            for x in failing
        ],
        list(silent.values_list("agent__name").annotate(Count("id")).order_by("agent__name")),
    )
