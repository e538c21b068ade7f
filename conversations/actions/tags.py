"""Renaming, joining and deleting a tag."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from conversations.models import Case, Conversation, Tag
from conversations.thread.tags import get_or_create_tags, tagged
from core.jobs.queueing import enqueue
from core.live import hints


@transaction.atomic
def replace_tag(tag: Tag, name: str | None) -> None:
    """Renames it, joins it to the tag that has that name or, with None, deletes it. The worker changes the threads."""
    old = tag.name
    tag.delete()
    new = get_or_create_tags(tag.organization_id, [name])[0] if name else None
    if new != old:
        enqueue(
            "retag", lock=f"tags:{tag.organization_id}", organization_id=tag.organization_id, old=old, new=new
        )


def retag(organization_id: str, old: str, new: str | None) -> None:
    tables: list[QuerySet[Any]] = [Conversation.objects.all(), Case.objects.all()]
    for table in tables:
        rows = table.filter(tagged([old]), organization=organization_id)
        changed = RawSQL("array_remove(array_replace(array_remove(tags, %s), %s, %s), NULL)", [new, old, new])
        # A few at a time, so that no thread stays locked for long.
        while rows.filter(pk__in=rows.values("pk")[:500]).update(tags=changed):
            pass
    hints.send(organization_id)
