"""WhatsApp ids belong to the phone that they were seen with."""

from collections.abc import Sequence

from crm import history
from crm.creation import add_identifiers
from crm.history import Cause
from crm.identifiers import WHATSAPP_IDS, Identifier, IdentifierType
from crm.identity.sender import Sender
from crm.models import ContactIdentifier, Lead, LeadHistory

Action = LeadHistory.Action

# In a history entry's evidence: the phone had shown up with another WhatsApp id before.
NEW_ACCOUNT = "newWhatsAppAccount"


def is_new_account(rows: Sequence[ContactIdentifier], sender: Sender, whatsapp_id: Identifier) -> bool:
    """Whether the lead that holds these rows knew the phone with a different id of this type."""
    phone = sender.phone_of.get(whatsapp_id.key)
    earlier = {row.key for row in rows if row.type == whatsapp_id.type and row.seen_with == phone}
    return bool(earlier) and earlier.isdisjoint(sender.keys)


def give_ids_to_phones(sender: Sender, leads: dict[str, Lead], cause: Cause) -> list[LeadHistory]:
    """For when the sender's phones have their owners. `leads` are those that may be changed, all locked.

    A known id stays with another lead if it has not been seen with this phone before, or if the phone's owner had a
    different one. The number has then changed hands, and the id is better evidence of who writes.
    """
    changes = []
    for whatsapp_id in (each for each in sender.identifiers if each.key in sender.phone_of):
        phone = sender.phone_of[whatsapp_id.key]
        owned = ContactIdentifier.objects.filter(
            lead__in=leads, key__in=[phone, whatsapp_id.key], claimed=False
        )
        row_of = {row.key: row for row in owned}
        if phone not in row_of:
            continue
        lead, row = leads[row_of[phone].lead_id], row_of.get(whatsapp_id.key)
        if row and row.lead_id == lead.pk:
            if row.seen_with != phone:
                ContactIdentifier.objects.filter(pk=row.pk).update(seen_with=phone)
            continue
        is_new = is_new_account(list(ContactIdentifier.objects.filter(lead=lead)), sender, whatsapp_id)
        if row and (is_new or row.seen_with != phone):
            continue
        if row:
            changes.append(_take_from(leads[row.lead_id], row, cause))
        before = history.snapshot(lead)
        ContactIdentifier.objects.filter(lead=lead, key=whatsapp_id.key).delete()  # It may have claimed it.
        add_identifiers(lead, [whatsapp_id], sender)
        grounds = cause.citing(**{NEW_ACCOUNT: True}) if is_new else cause
        changes.append(
            history.record(lead, Action.LINKED, grounds, before=before, after=history.save_lead(lead))
        )
    return changes


def with_their_ids(
    chosen: Sequence[ContactIdentifier], held: Sequence[ContactIdentifier], *, only_newest: bool = False
) -> list[ContactIdentifier]:
    """The chosen rows of a lead, and the WhatsApp ids of the phones among them.

    `only_newest` leaves out the ids of a phone's earlier owners.
    """
    phones = {row.key for row in chosen if row.type == IdentifierType.PHONE}
    ids = [row for row in held if row not in chosen and phone_of(row, held) in phones]
    return [*chosen, *(row for row in ids if not (only_newest and is_replaced(row, held)))]


def with_their_phones(
    chosen: Sequence[ContactIdentifier], held: Sequence[ContactIdentifier]
) -> list[ContactIdentifier]:
    """The chosen rows of a lead, and the phones that the WhatsApp ids among them are now in use with."""
    phones = {row.seen_with for row in chosen if row.type in WHATSAPP_IDS and not is_replaced(row, held)}
    return [*chosen, *(row for row in held if row not in chosen and row.key in phones and not row.claimed)]


def phone_of(row: ContactIdentifier, held: Sequence[ContactIdentifier]) -> str:
    """A key, or empty. An id that was never seen with a phone is taken to be that of the lead's only one."""
    if row.type not in WHATSAPP_IDS or row.claimed:
        return ""
    phones = [each.key for each in held if each.type == IdentifierType.PHONE and not each.claimed]
    return row.seen_with or (phones[0] if len(phones) == 1 else "")


def is_replaced(row: ContactIdentifier, held: Sequence[ContactIdentifier]) -> bool:
    """Its phone has since shown up with another id."""
    return bool(row.seen_with) and any(
        (each.type, each.seen_with) == (row.type, row.seen_with) and each.pk > row.pk for each in held
    )


def _take_from(lead: Lead, row: ContactIdentifier, cause: Cause) -> LeadHistory:
    before = history.snapshot(lead)
    row.delete()
    return history.record(lead, Action.UNLINKED, cause, before=before, after=history.save_lead(lead))
