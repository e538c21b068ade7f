"""What people and agents do with a thread, for pages and the API alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scope, scopes_disabled

from accounts.callers import Caller, access_member
from accounts.models import Organization
from conversations.access import access_conversation, check_agent
from conversations.contacts.editing import apply_edits
from conversations.models import Conversation, Pause, State
from conversations.thread import ai_pause
from conversations.thread.edit import SYSTEM, EventLog, party_of
from conversations.thread.locks import lock_conversation, lock_conversations_of
from conversations.thread.state import (
    request_person,
    set_assignee,
    set_participation,
    set_priority,
    set_state,
    set_tags,
)
from conversations.thread.tags import get_or_create_tags
from core.db.transactions import StartOver, restartable
from core.errors import Forbidden, Invalid, NotFound
from crm.editing import edit_fields
from crm.fields import Fields
from crm.history import Cause
from crm.identifiers import Identifier
from crm.leads import lock_leads
from timeline.events import EventType


@restartable
def update_conversation(caller: Caller, conversation_id: str, changes: dict[str, Any]) -> Conversation:
    """`changes` is what `ConversationChangeSerializer` has validated."""
    if "blocked" in changes:
        _set_blocked(caller, conversation_id, changes["blocked"])
    with _acting(caller, conversation_id) as log:
        if "assigneeId" in changes:
            user_id = changes["assigneeId"]
            set_assignee(
                log, access_member(caller.organization, user_id, field="assigneeId") if user_id else None
            )
        if "priority" in changes:
            set_priority(log, changes["priority"])
        if changes.keys() & {"tags", "addTags", "removeTags"}:
            dropped = {name.lower() for name in changes.get("removeTags", [])}
            names = [*changes.get("tags", log.conversation.tags), *changes.get("addTags", [])]
            set_tags(
                log,
                get_or_create_tags(caller.organization.pk, (x for x in names if x.lower() not in dropped)),
            )
        if changes.keys() & {"state", "snoozedUntil"}:
            if caller.agent_id:  # Resolving would also end its own pause.
                ai_pause.refuse_if_paused(log.conversation)
            _change_state(log, changes)
        if changes.keys() & {"aiPaused", "aiPausedUntil"}:
            _change_pause(caller, log, changes)
    return log.conversation


@restartable
def hand_over(
    caller: Caller, conversation_id: str, *, user_id: str | None = None, message: str = ""
) -> EventLog:
    with _acting(caller, conversation_id) as log:
        wanted = access_member(caller.organization, user_id, field="userId") if user_id else None
        request_person(log, wanted, message)
    return log


@restartable
def take_part(caller: Caller, conversation_id: str, *, joins: bool, user_id: str | None = None) -> EventLog:
    with _acting(caller, conversation_id) as log:
        user = access_member(caller.organization, user_id, field="userId") if user_id else caller.user
        if user is None:
            raise Invalid(_("A token must say which member."), field="userId")
        set_participation(log, user, joins=joins)
    return log


@restartable
def identify_contact(
    caller: Caller, conversation_id: str, fields: Fields, identifiers: Sequence[Identifier]
) -> Conversation:
    lead_id = access_conversation(caller.organization, conversation_id).lead_id
    lead, changes = apply_edits(caller, lead_id, fields, identifiers)
    with _acting(caller, conversation_id) as log:
        if log.conversation.lead_id != lead.pk:
            raise StartOver
        if changes:
            log.note(EventType.VISITOR_IDENTIFIED)
    return log.conversation


def unassign_former_member(organization: Organization, user_id: str) -> None:
    for thread_id in Conversation.objects.filter(assignee=user_id, merged_into=None).values_list(
        "id", flat=True
    ):
        with suppress(NotFound):
            _unassign(organization, thread_id, user_id)


@restartable
def _unassign(organization: Organization, conversation_id: str, user_id: str) -> None:
    log = EventLog(lock_conversation(organization, conversation_id), SYSTEM)
    if log.conversation.assignee_id == user_id:
        set_assignee(log, None)
    log.commit()


def wake_due() -> None:
    """Ends the snoozes and timed pauses whose time has come."""
    now = timezone.now()
    with scopes_disabled():  # The worker serves every tenant.
        due = Conversation.objects.filter(
            Q(snoozed_until__lte=now) | Q(ai_paused_until__lte=now), merged_into=None
        )
        threads = list(due.select_related("organization")[:1000])
    for thread in threads:
        with scope(organization=thread.organization_id), suppress(NotFound):
            _wake(thread.organization, thread.pk)


@restartable
def _wake(organization: Organization, conversation_id: str) -> None:
    conversation = lock_conversation(organization, conversation_id)
    log = EventLog(conversation, SYSTEM)
    if conversation.snoozed_until and conversation.snoozed_until <= timezone.now():
        set_state(log, State.OPEN)
    if not conversation.ai_paused:
        ai_pause.resume(log)
    log.commit()


@contextmanager
def _acting(caller: Caller, conversation_id: str) -> Iterator[EventLog]:
    conversation = lock_conversation(caller.organization, conversation_id)
    check_agent(caller, conversation)
    log = EventLog(conversation, party_of(caller))
    yield log
    log.commit()


def _change_state(log: EventLog, changes: dict[str, Any]) -> None:
    conversation = log.conversation
    state = changes.get("state") or (State.SNOOZED if changes["snoozedUntil"] else conversation.state)
    until = changes.get("snoozedUntil", conversation.snoozed_until if state == State.SNOOZED else None)
    if until and state != State.SNOOZED:
        raise Invalid(_("Only a snoozed conversation has `snoozedUntil`."), field="snoozedUntil")
    if until and until != conversation.snoozed_until and until <= timezone.now():
        raise Invalid(_("Choose a time in the future."), field="snoozedUntil")
    set_state(log, state, until)


def _change_pause(caller: Caller, log: EventLog, changes: dict[str, Any]) -> None:
    conversation, until = log.conversation, changes.get("aiPausedUntil")
    paused = changes.get("aiPaused", bool(until) or conversation.ai_paused)
    if until and not (paused and until > timezone.now()):
        raise Invalid(_("Choose a time in the future."), field="aiPausedUntil")
    if caller.agent_id and conversation.ai_paused and (until or not paused):
        raise Forbidden(_("An agent cannot end or shorten its own pause."), field="aiPaused")
    if paused:
        ai_pause.set_pause(log, Pause.TIME if until else Pause.RESUMED, until)
    elif conversation.ai_pause:
        ai_pause.resume(log)
        conversation.needs_person = False


def _set_blocked(caller: Caller, conversation_id: str, blocked: bool) -> None:
    """The contact is blocked, so each of their threads is told."""
    [lead] = lock_leads(access_conversation(caller.organization, conversation_id).lead_id)
    threads = lock_conversations_of(lead.pk)
    if access_conversation(caller.organization, conversation_id) not in threads:
        raise StartOver
    if edit_fields(lead, {"blocked": blocked}, Cause(caller.actor)):
        for thread in threads:
            log = EventLog(thread, party_of(caller))
            log.note(EventType.VISITOR_BLOCKED if blocked else EventType.VISITOR_UNBLOCKED)
            log.commit()
