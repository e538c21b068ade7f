"""Finding leads by name, email or any part of any spelling of a phone number."""

import re
from collections.abc import Iterable

from accounts.models import Organization
from core import fulltext
from crm.identifiers import IdentifierType
from crm.models import ContactIdentifier, Lead
from crm.phones import digits_of, normalise_phone, phone_spellings

_SHORTEST_PHONE_PART = 4
_PHONE_LIKE = re.compile(r"[\d\W]+")


def lead_vector(lead: Lead, identifiers: Iterable[ContactIdentifier]) -> str:
    terms = fulltext.split_words(lead.name)
    for identifier in identifiers:
        if identifier.type == IdentifierType.PHONE and _PHONE_LIKE.fullmatch(identifier.value):
            # With every ending indexed, a prefix search finds any run of digits.
            for digits in phone_spellings(identifier.value):
                terms += [digits[start:] for start in range(max(1, len(digits) - _SHORTEST_PHONE_PART + 1))]
        else:
            terms += fulltext.split_words(identifier.value)
        if identifier.type == IdentifierType.EMAIL:
            terms += [_email_term(identifier.value), _email_term("@" + identifier.value.partition("@")[2])]
    return fulltext.vector(lead.organization_id, terms)


def lead_query(organization: Organization, text: str) -> str:
    """A query for `Lead.search`; empty if the text has nothing to look for."""
    text = text.strip()
    words = fulltext.split_words(text)
    if not words:
        return ""
    if "@" in text and " " not in text:
        readings = [[_email_term(text)]]
    elif _PHONE_LIKE.fullmatch(text):
        spellings = {digits_of(text), digits_of(normalise_phone(text, organization.region))}
        readings = [words, *([digits] for digits in spellings if len(digits) >= _SHORTEST_PHONE_PART)]
    else:
        readings = [words]
    return " | ".join(
        f"({fulltext.query(organization.pk, terms, last_is_prefix=True)})" for terms in readings
    )


def _email_term(email: str) -> str:
    # Folding can lengthen text, and PostgreSQL refuses a term over 2 KB.
    return fulltext.fold(email)[:320]
