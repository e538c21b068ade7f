"""Erasing a person, or redacting one message, from everything that is stored. docs/privacy.md has the terms."""

from collections import defaultdict

from django.db.models import Q, QuerySet
from django.utils import timezone

from accounts.callers import Caller
from channels_app.models import Channel
from channels_app.scrubbing import Subjects, scrub_deliveries
from conversations import signals
from conversations.access import access_conversation, access_message
from conversations.contacts.csv_import_jobs import drop_previews
from conversations.models import Conversation, Erasure, HeldUpdate, Tombstone
from conversations.thread.edit import ConversationEdit, edit_item, edit_locked
from conversations.thread.locks import lock_conversations_of
from core.db.transactions import restartable
from core.encryption import keyed_hashes
from core.hashing import digest
from core.live import hints
from crm.erasure import Person, delete_leads, lock_related_leads, recall_person, scrub_related_lead
from crm.history import Snapshot
from crm.identifiers import Identifier, IdentifierType
from crm.leads import access_lead, lock_with_identifiers
from timeline import files
from timeline.models import Attachment, Item, ItemType, Origin


@restartable
def erase_person(caller: Caller, lead_id: str) -> Erasure:
    caller.require_admin()
    organization = caller.organization
    [lead] = lock_with_identifiers(access_lead(organization, lead_id))
    person = recall_person(lead)
    related_leads = lock_related_leads(organization.pk, person)
    conversation_ids = _ids_with_merged(lock_conversations_of(lead.pk))
    items = Item.objects.filter(conversation__in=conversation_ids)
    erasure = _record(caller, lead.pk, items, person.identifiers)

    for other in related_leads:
        state = scrub_related_lead(other, person)
        for conversation in lock_conversations_of(other.pk):
            # Two edits, because the second must read the items as the first has left them.
            with edit_locked(conversation) as edit:
                _scrub_identifications(edit, person, state)
            with edit_locked(conversation) as edit:
                _drop_quotes(edit, items)
    drop_previews(organization.pk)
    items.only("id").delete()
    for conversation_id in reversed(conversation_ids):
        Conversation.objects.filter(pk=conversation_id).delete()
    # A conversation of theirs may have been merged into one that was later split off to somebody else. It stays,
    # because its id still leads there, but it must no longer name this person.
    for merged_away in Conversation.objects.filter(lead__in=person.lead_ids).select_for_update(no_key=True):
        survivor = access_conversation(Caller.of_system(organization), merged_away.pk)
        with edit_locked(merged_away) as edit:
            edit.conversation.lead_id, edit.conversation.routes = survivor.lead_id, []
    delete_leads(person)
    hints.send(organization.pk)
    signals.lead_erased.send(None, erasure=erasure, lead_ids=person.lead_ids)
    return erasure


@restartable
def redact_message(caller: Caller, message_id: str) -> Item:
    caller.require_admin()
    with edit_item(caller.organization.pk, access_message(caller, message_id).pk) as item:
        if item.redacted:
            return item
        only_this = Item.objects.filter(pk=item.pk)
        _record(caller, item.pk, only_this, [])
        Origin.objects.filter(item=item).update(payload=None)
        item.text, item.parts, item.failure_reason = "", [], ""
        item.redacted, item.deleted_at = True, item.deleted_at or timezone.now()
    if item.conversation:
        with edit_locked(item.conversation) as edit:
            _drop_quotes(edit, only_this)
    return item


def _record(caller: Caller, subject_id: str, items: QuerySet[Item], identifiers: list[Identifier]) -> Erasure:
    """Records the erasure and its tombstones, and removes the items' files and their copies in deliveries."""
    organization = caller.organization
    erasure = Erasure.objects.create(
        organization=organization,
        subject_id=subject_id,
        actor=caller.actor.as_json(),
        item_count=items.count(),
    )
    origins = Origin.objects.filter(item__in=items).values_list("channel_id", "key")
    message_keys = [(channel_id, key.hex) for channel_id, key in origins]
    identifier_keys = [(None, each.key) for each in identifiers]
    Tombstone.objects.bulk_create(
        (
            Tombstone(
                organization=organization,
                erasure=erasure,
                channel_id=channel_id,
                hash=keyed_hashes(organization.pk, key)[0],
            )
            for channel_id, key in [*message_keys, *identifier_keys]
        ),
        batch_size=2000,
    )
    external_ids = defaultdict(set)
    for channel_id, external_id in items.exclude(external_id="").values_list("channel_id", "external_id"):
        external_ids[channel_id].add(external_id)
    for channel in Channel.objects.filter(mode=Channel.Mode.LIVE, organization=organization):
        gone = scrub_deliveries(channel, Subjects(identifiers, external_ids[channel.pk]))
        keys = [digest(channel.provider, external_id) for external_id in gone]
        HeldUpdate.objects.filter(channel=channel, key__in=keys).delete()
    files.discard(Attachment.objects.filter(item__in=items))
    return erasure


def _ids_with_merged(conversations: list[Conversation]) -> list[str]:
    """Their ids, and those of all conversations merged into them. Each comes after the one it was merged into."""
    ids = newest = [conversation.pk for conversation in conversations]
    while newest := list(Conversation.objects.filter(merged_into__in=newest).values_list("id", flat=True)):
        ids = ids + newest
    return ids


def _scrub_identifications(edit: ConversationEdit, person: Person, state: Snapshot) -> None:
    """A visitor's messages record what the visitor claimed, which may be this person's address."""
    may_name_them = Q(type=ItemType.IDENTIFICATION) | Q(identifier_type=IdentifierType.VISITOR)
    for item in edit.conversation.items.filter(may_name_them):
        scrubbed = person.scrub(item.parts, state)
        if scrubbed != item.parts:
            edit.watch(item).parts = scrubbed


def _drop_quotes(edit: ConversationEdit, quoted: QuerySet[Item]) -> None:
    """A message that answers another repeats its words, in a part and in its raw payload."""
    for item in edit.conversation.items.filter(parts__contains=[{"type": "reply-to"}]):
        for part in item.parts:
            if part["type"] == "reply-to" and part.get("text"):
                by_provider = Q(channel=item.channel_id, external_id=part.get("externalId") or None)
                if quoted.filter(Q(pk=part.get("messageId")) | by_provider).exists():
                    edit.watch(item)
                    del part["text"]
                    Origin.objects.filter(item=item).update(payload=None)
