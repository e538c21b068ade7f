"""Whether a channel works, for its page and the inbox's banner."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from channels_app.models import Channel
from core.formats.payloads import clean_text
from core.live import hints


def note_error(channel: Channel, error: str) -> None:
    Channel.objects.filter(pk=channel.pk).update(last_error=clean_text(error), last_error_at=timezone.now())


def set_problem(channel: Channel, *, receiving: str | None = None, sending: str | None = None) -> None:
    """Empty says that this side works; None leaves it as it is."""
    for name, problem in (("receiving_problem", receiving), ("sending_problem", sending)):
        if problem is not None and problem != getattr(channel, name):
            setattr(channel, name, clean_text(problem))
            Channel.objects.filter(pk=channel.pk).update(**{name: clean_text(problem)})
            hints.send(channel.organization_id)
        if problem:
            note_error(channel, problem)


def failing_channels(organization_id: str) -> QuerySet[Channel]:
    return Channel.objects.filter(
        ~Q(receiving_problem="", sending_problem=""), organization=organization_id
    ).order_by("id")
