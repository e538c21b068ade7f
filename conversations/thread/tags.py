"""Finding and creating an organization's tags."""

from collections.abc import Iterable

from django.db.models import Q

from conversations.models import Tag


def known_tags(organization_id: str, names: Iterable[str]) -> dict[str, str]:
    """Finds the existing tags with these names, ignoring case. Maps each lower-case name to the stored name."""
    wanted = Q(pk__in=[])
    for name in names:
        wanted |= Q(name__iexact=name.strip())
    return {tag.name.lower(): tag.name for tag in Tag.objects.filter(wanted, organization=organization_id)}


def get_or_create_tags(organization_id: str, names: Iterable[str]) -> list[str]:
    """Creates the tags that do not exist yet. Returns all the names as they are stored."""
    names = list(names)
    Tag.objects.bulk_create(
        [Tag(organization_id=organization_id, name=name) for name in sorted(names, key=str.lower)],
        ignore_conflicts=True,
    )
    known = known_tags(organization_id, names)
    return list(dict.fromkeys(known.get(name.lower(), name) for name in names))


def tagged(names: Iterable[str]) -> Q:
    """Matches rows with any of these tags. The second condition lets PostgreSQL use the partial index."""
    return Q(tags__overlap=list(names)) & ~Q(tags=[])
