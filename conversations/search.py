"""Finding conversations by their contact or by the words of any message."""

from django.db.models import Exists, OuterRef, QuerySet

from accounts.models import Organization
from conversations.models import Conversation
from core import fulltext
from core.paging import among
from crm.models import Lead
from crm.search import lead_query
from timeline.models import Item

# A shorter prefix matches too much of the index.
_SHORTEST_PREFIX = 3
RECENT_THREADS = 400


def search_ids(
    organization: Organization, ordered: QuerySet[Conversation], text: str, count: int
) -> list[str]:
    """The first `count` of `ordered` that match.

    A common word fills the page from the most recent threads, where the index would list most of the
    table. A rare one is quick only through the index, which the planner shuns when a LIMIT tempts it
    to walk the threads instead. Both ways give the same rows.
    """
    words = fulltext.split_words(text)
    if not words:
        return []
    in_lead = lead_query(organization, text)
    in_message = fulltext.query(organization.pk, words, last_is_prefix=len(words[-1]) >= _SHORTEST_PREFIX)

    recent = ordered.filter(among("id", ordered.values("id")[:RECENT_THREADS])).filter(
        Exists(Lead.objects.filter(pk=OuterRef("lead"), search__holds=in_lead))
        | Exists(Item.objects.filter(conversation=OuterRef("pk"), search__holds=in_message))
    )
    found = list(recent.values_list("id", flat=True)[:count])
    if len(found) == count:
        return found
    leads = Lead.objects.filter(search__finds=in_lead).values("id")
    threads = Item.objects.filter(search__finds=in_message).values("conversation").distinct()
    return list(
        ordered.filter(among("lead", leads) | among("id", threads)).values_list("id", flat=True)[:count]
    )
