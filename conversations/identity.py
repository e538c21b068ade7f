"""Keeping threads in step with what the resolver decides about leads."""

from collections.abc import Sequence
from datetime import datetime

from django.db import connection

from accounts.models import Organization
from conversations.models import Conversation, ThreadMove
from conversations.routes import combine_routes
from conversations.threads import advance_last_message
from crm.history import Cause, gained_identifiers
from crm.identifiers import Identifier
from crm.models import LeadHistory, LeadMerge
from crm.resolver import Resolution, find_or_link_lead_by_contact
from timeline.models import Item, ItemType, Visibility


def identify(
    organization: Organization,
    identifiers: Sequence[Identifier],
    cause: Cause,
    *,
    name: str,
    pipeline_id: str | None,
) -> Resolution | None:
    resolution = find_or_link_lead_by_contact(
        organization=organization, identifiers=identifiers, cause=cause, name=name, pipeline_id=pipeline_id
    )
    for merge in resolution.merges if resolution else []:
        fold_threads(merge)
    return resolution


def identification_items(changes: list[LeadHistory], position: datetime) -> list[Item]:
    """Placed by the message that brought the news, which may be old history."""
    return [
        Item(
            organization_id=change.organization_id,
            type=ItemType.IDENTIFICATION,
            visibility=Visibility.PRIVATE,
            position=position,
            parts=[
                {
                    "type": "identification",
                    "action": change.action,
                    "identifiers": gained_identifiers(change),
                    "historyId": change.pk,
                    "mergeId": change.merge_id,
                }
            ],
        )
        for change in changes
        if change.action != LeadHistory.Action.NAMED
    ]


def fold_threads(merge: LeadMerge) -> None:
    """Gives the loser's threads to the winner. Two with the same agent become one."""
    threads = list(
        Conversation.objects.filter(lead__in=[merge.winner_id, merge.loser_id], merged_into=None)
        .order_by("id")
        .select_for_update(no_key=True)
    )
    winners = {thread.agent_id: thread for thread in threads if thread.lead_id == merge.winner_id}
    for thread in [thread for thread in threads if thread.lead_id == merge.loser_id]:
        survivor = winners.get(thread.agent_id)
        move = ThreadMove.objects.create(
            organization_id=merge.organization_id,
            merge=merge,
            conversation=thread,
            into=survivor,
            version=thread.version + (survivor.version if survivor else 0),
        )
        if survivor:
            _fold(thread, survivor, move)
        else:
            thread.lead_id = merge.winner_id
        thread.save()


def _fold(thread: Conversation, survivor: Conversation, move: ThreadMove) -> None:
    with connection.cursor() as cursor:
        # Shifting by the survivor's version makes the items its newest arrivals, in their old order.
        cursor.execute(
            """
            WITH moved AS (
                UPDATE timeline_item SET conversation_id = %s, arrival = arrival + %s, revision = NULL
                WHERE conversation_id = %s RETURNING id
            )
            INSERT INTO conversations_moveditem (move_id, item_id) SELECT %s, id FROM moved
            """,
            [survivor.pk, survivor.version, thread.pk, move.pk],
        )
    thread.merged_into = survivor
    survivor.version = move.version
    survivor.top_item_id = max(survivor.top_item_id, thread.top_item_id)
    survivor.providers = list(dict.fromkeys(survivor.providers + thread.providers))
    survivor.routes = combine_routes(survivor.routes + thread.routes)
    if thread.last_message_id:
        advance_last_message(survivor, (thread.last_message_at, thread.last_provider, thread.last_message_id))
    survivor.save()
