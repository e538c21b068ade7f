"""Joining the threads of two leads, and dividing them again. The leads are locked."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Q, QuerySet

from conversations import signals
from conversations.contacts.merge_state import merge_state, restore_state, wake_quietly
from conversations.models import Conversation, MovedItem, ThreadMove
from conversations.thread import cases
from conversations.thread.locks import lock_conversations_of, lock_or_create_conversation
from conversations.thread.summary import advance_last_message, recompute_summary
from conversations.thread.used_addresses import combine_addresses
from crm.identifiers import Identifier
from crm.models import ContactIdentifier, Lead, LeadMerge
from timeline.models import UNREAD, Item, ItemType, Mention, came_through


def merge_threads(merge: LeadMerge) -> None:
    """Gives the loser's threads to the winner. Two with the same agent become one."""
    threads = lock_conversations_of(merge.winner_id, merge.loser_id)
    winners = {thread.agent_id: thread for thread in threads if thread.lead_id == merge.winner_id}
    losers = [thread for thread in threads if thread.lead_id == merge.loser_id]
    through_loser = came_through(
        Identifier(row["type"], row["value"]) for row in merge.loser_before["identifiers"]
    )
    for thread in winners.values():
        # With a shared phone, some of the winner's own messages came through the loser's identifier.
        _record(merge, thread, thread.items.filter(through_loser), was_losers=False)
    for thread in losers:
        survivor = winners.get(thread.agent_id)
        changes = merge_state(survivor, thread) if survivor else {}
        _record(merge, thread, thread.items.all(), was_losers=True, into=survivor, changes=changes)
        if survivor:
            _join(thread, survivor)
        else:
            thread.lead_id = merge.winner_id
        thread.save()
    signals.lead_merged.send(None, merge=merge)


def unmerge_threads(merge: LeadMerge, loser: Lead) -> None:
    """What was there goes back, later messages follow their identifier, and the rest stays with the winner."""
    moves = ThreadMove.objects.filter(merge=merge)
    stood = {move.conversation_id: move for move in moves}
    folded = {move.into_id: move for move in moves if move.into_id}
    recorded = MovedItem.objects.filter(move__merge=merge)
    was_losers, was_winners = (
        recorded.filter(move__was_losers=side).values("item") for side in (True, False)
    )
    own = (row.as_identifier() for row in ContactIdentifier.objects.filter(lead=loser, claimed=False))
    leaving = Q(pk__in=was_losers) | (came_through(own) & ~Q(pk__in=was_winners))
    for thread in lock_conversations_of(merge.winner_id):
        move = stood.get(thread.pk)
        if move and move.was_losers:
            staying = _words(thread).exclude(leaving).exists()
            _hand_over(thread, loser)
            if staying:
                _carry(
                    thread,
                    lock_or_create_conversation(merge.winner, thread.agent_id),
                    thread.items.exclude(leaving),
                )
        elif thread.pk in folded and thread.items.filter(leaving).exists():
            revived = Conversation.objects.select_for_update(no_key=True).get(
                pk=folded[thread.pk].conversation_id
            )
            restore_state(thread, folded[thread.pk].changes)
            if thread.items.filter(leaving, UNREAD).exclude(pk__in=was_losers).exists():
                wake_quietly(revived)
            revived.merged_into, revived.lead = None, loser
            _carry(thread, revived, thread.items.filter(leaving))
        else:
            _divide(thread, loser, leaving)
    moves.delete()


def split_threads(
    lead: Lead, new_lead: Lead, identifiers: Sequence[Identifier], since: datetime | None
) -> None:
    """Messages through the identifiers go to the new_lead. Those from before `since` stay, but cannot be answered."""
    leaving = came_through(identifiers) & (Q(position__gte=since) if since else Q())
    for thread in lock_conversations_of(lead.pk):
        _divide(thread, new_lead, leaving)
    withdraw_addresses(lead, identifiers)


def withdraw_addresses(lead: Lead, identifiers: Sequence[Identifier]) -> None:
    for thread in lock_conversations_of(lead.pk):
        if thread.items.filter(came_through(identifiers)).update(address_withdrawn=True):
            recompute_summary(thread)
            thread.save()


def _record(merge: LeadMerge, thread: Conversation, items: QuerySet[Item], **facts: Any) -> None:
    move = ThreadMove.objects.create(
        organization_id=merge.organization_id, merge=merge, conversation=thread, **facts
    )
    _for_each(
        items, "INSERT INTO conversations_moveditem (move_id, item_id) SELECT %s, id FROM ({}) i", [move.pk]
    )


def _join(thread: Conversation, survivor: Conversation) -> None:
    _move(thread, survivor, thread.items.all())
    cases.join(thread, survivor)
    thread.merged_into = survivor
    survivor.providers = list(dict.fromkeys(survivor.providers + thread.providers))
    survivor.routes = combine_addresses(survivor.routes + thread.routes)
    if thread.last_message_id:
        advance_last_message(survivor, (thread.last_message_at, thread.last_provider, thread.last_message_id))
    survivor.save()


def _divide(thread: Conversation, new_lead: Lead, leaving: Q) -> None:
    if not thread.items.filter(leaving).exists():
        return
    if _words(thread).exclude(leaving).exists():
        _carry(thread, lock_or_create_conversation(new_lead, thread.agent_id), thread.items.filter(leaving))
    else:
        _hand_over(thread, new_lead)


def _words(thread: Conversation) -> QuerySet[Item]:
    """What is worth a thread of its own."""
    return thread.items.filter(type__in=[ItemType.MESSAGE, ItemType.TOOL])


def _hand_over(thread: Conversation, lead: Lead) -> None:
    thread.lead = lead
    thread.save()


def _carry(source: Conversation, target: Conversation, items: QuerySet[Item]) -> None:
    _move(source, target, items)
    cases.divide(source, target)
    for thread in (source, target):
        recompute_summary(thread)
        signals.thread_divided.send(None, conversation=thread)
        thread.version = thread.reset_version = thread.version + 1
        thread.save()


def _move(source: Conversation, target: Conversation, items: QuerySet[Item]) -> None:
    """They become the target's newest arrivals, in their old order."""
    target.top_item_id = max(target.top_item_id, source.top_item_id)
    target.version += _for_each(
        items,
        """
        UPDATE timeline_item SET conversation_id = %s, arrival = %s + moving.number, revision = NULL
        FROM (SELECT id, row_number() OVER (ORDER BY arrival) AS number FROM ({}) i) moving
        WHERE timeline_item.id = moving.id
        """,
        [target.pk, target.version],
    )
    for thread in (source, target) if source.mentioned else ():
        mentions = Mention.objects.filter(item__conversation=thread)
        thread.mentioned = sorted(set(mentions.values_list("user", flat=True)))


def _for_each(items: QuerySet[Item], statement: str, parameters: list[Any]) -> int:
    """Runs a statement around the items' query, so that a long thread never passes through memory."""
    if not items.exists():
        return 0
    query, its_parameters = items.values("id", "arrival").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(statement.format(query), [*parameters, *its_parameters])
        return cursor.rowcount
