"""What becomes of a chat's users when an admin says that their ids are not customer ids after all."""

from contextlib import suppress
from typing import Any

from django.db.models import Exists, OuterRef
from django.dispatch import receiver

from accounts.callers import Actor
from channels_app.models import Channel
from channels_app.signals import channel_saved
from conversations.contacts.identify import announce
from core.db.transactions import restartable
from core.errors import Refusal
from core.jobs.queueing import enqueue
from crm.editing import link_identifier, unlink_identifiers
from crm.history import Cause
from crm.identifiers import IdentifierType, web_user
from crm.identity.site_users import signed_in_visitor_id, with_their_visitors
from crm.leads import lock_with_identifiers
from crm.models import ContactIdentifier, DoubtfulJoin, LeadHistory


@receiver(channel_saved)
def notice_own_ids(channel: Channel, earlier_config: dict[str, Any], **_: Any) -> None:
    if earlier_config.get("userIdsAreCustomerIds") and not channel.public_config.get("userIdsAreCustomerIds"):
        enqueue("part_site_users", organization_id=channel.organization_id, channel_id=channel.pk)


def part_site_users(channel_id: str) -> None:
    channel = Channel.objects.get(pk=channel_id)
    rows = ContactIdentifier.objects.filter(organization=channel.organization_id)
    has_chatted = Exists(rows.filter(lead=OuterRef("lead"), type=IdentifierType.VISITOR))
    for customer_id in (
        rows.filter(has_chatted, type=IdentifierType.EXTERNAL).values_list("id", flat=True).iterator()
    ):
        with suppress(Refusal):  # Another contact has that site user already.
            _part(channel, customer_id)


@restartable
def _part(channel: Channel, row_id: str) -> None:
    """The user gets the chat's own id. If the contact may be somebody else too, it is listed for a split."""
    customer_id = ContactIdentifier.objects.filter(pk=row_id).select_related("lead").first()
    if customer_id is None:
        return
    user = web_user(channel.pk, customer_id.value)
    [lead] = lock_with_identifiers(customer_id.lead, also=[user])
    held = list(ContactIdentifier.objects.filter(lead=lead, claimed=False))
    own = [row for row in held if row.value == signed_in_visitor_id(channel.pk, customer_id.value)]
    if not own or customer_id not in held:
        return
    cause = Cause(Actor("channel", channel.pk), {"provider": channel.provider, "channelId": channel.pk})
    changes = link_identifier(lead, user, cause)
    began_here = LeadHistory.objects.filter(
        lead=lead, action=LeadHistory.Action.CREATED, actor__id=channel.pk
    ).exists()
    if began_here and set(held) == {customer_id, *with_their_visitors(own, held)}:
        changes.append(unlink_identifiers(lead, [customer_id], cause))
    elif changes:
        DoubtfulJoin.objects.create(organization_id=channel.organization_id, entry=changes[0])
    announce(changes)
