from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from conversations.models import Conversation, Spell, Tag
from core.jobs.queueing import enqueue
from core.live import hints


def known_tags(organization_id: str, names: Iterable[str]) -> dict[str, str]:
    """Their kept spellings, by their lower case."""
    wanted = Q(pk__in=[])
    for name in names:
        wanted |= Q(name__iexact=name.strip())
    return {tag.name.lower(): tag.name for tag in Tag.objects.filter(wanted, organization=organization_id)}


def spell_tags(organization_id: str, names: Iterable[str]) -> list[str]:
    """Makes those that are new."""
    names = list(names)
    Tag.objects.bulk_create(
        [Tag(organization_id=organization_id, name=name) for name in sorted(names, key=str.lower)],
        ignore_conflicts=True,
    )
    known = known_tags(organization_id, names)
    return list(dict.fromkeys(known.get(name.lower(), name) for name in names))


def tagged(names: Iterable[str]) -> Q:
    """The second test lets PostgreSQL use the partial index."""
    return Q(tags__overlap=list(names)) & ~Q(tags=[])


@transaction.atomic
def replace_tag(tag: Tag, name: str | None) -> None:
    """Renames it, joins it to the tag that has that name or, with None, deletes it. The worker changes the threads."""
    old = tag.name
    tag.delete()
    new = spell_tags(tag.organization_id, [name])[0] if name else None
    if new != old:
        enqueue(
            "retag", lock=f"tags:{tag.organization_id}", organization_id=tag.organization_id, old=old, new=new
        )


def retag(organization_id: str, old: str, new: str | None) -> None:
    tables: list[QuerySet[Any]] = [Conversation.objects.all(), Spell.objects.all()]
    for table in tables:
        rows = table.filter(tagged([old]), organization=organization_id)
        changed = RawSQL("array_remove(array_replace(array_remove(tags, %s), %s, %s), NULL)", [new, old, new])
        # A few at a time, so that no thread stays locked for long.
        while rows.filter(pk__in=rows.values("pk")[:500]).update(tags=changed):
            pass
    hints.send(organization_id)
