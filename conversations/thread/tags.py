from collections.abc import Iterable

from django.db.models import Q

from conversations.models import Tag


def known_tags(organization_id: str, names: Iterable[str]) -> dict[str, str]:
    """Their kept spellings, by their lower case."""
    wanted = Q(pk__in=[])
    for name in names:
        wanted |= Q(name__iexact=name.strip())
    return {tag.name.lower(): tag.name for tag in Tag.objects.filter(wanted, organization=organization_id)}


def get_or_create_tags(organization_id: str, names: Iterable[str]) -> list[str]:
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
