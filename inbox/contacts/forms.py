"""Reading the contact pages' forms into what the services take."""

from typing import Any

from django.http import QueryDict
from django.utils.translation import gettext as _

from accounts.models import Organization
from core.api.validation import validated
from core.errors import Invalid
from core.formats.payloads import clean_text
from crm.fields import Fields, attribute_fields
from crm.identifiers import Identifier, IdentifierType
from crm.serializers import LeadChangeSerializer, read_change
from crm.staleness import Seen

_IDENTIFIER_BOXES = {
    "phone": IdentifierType.PHONE,
    "email": IdentifierType.EMAIL,
    "external": IdentifierType.EXTERNAL,
}


def read_contact_form(organization: Organization, form: QueryDict) -> tuple[Fields, list[Identifier]]:
    """Only what was changed on the page, which sends each old value as `was.<box>`.

    So saving does not undo what a colleague or an agent wrote while the page was open.
    """
    given: dict[str, Any] = {
        name: form[name]
        for name in ("name", "contactPhone", "stageId")
        if name in form and form[name] != form.get(f"was.{name}", "")
    }
    given["identifiers"] = [
        {"type": kind, "value": form[box]}
        for box, kind in _IDENTIFIER_BOXES.items()
        if form.get(box, "").strip()
    ]
    given["attributes"] = _changed_attributes(form)
    return read_change(organization, validated(LeadChangeSerializer, given))


def read_seen(lead_id: str, form: QueryDict) -> Seen:
    fields = {
        name: str(form[f"was.{name}"])
        for name in ("name", "contactPhone", "stageId")
        if f"was.{name}" in form
    }
    # A detail that is being added was shown as missing.
    details = dict.fromkeys((name.strip() for name in form.getlist("attribute")), "")
    details |= zip(form.getlist("was.attribute"), form.getlist("was.value"), strict=False)
    return Seen(lead_id, fields | attribute_fields(details))


def _changed_attributes(form: QueryDict) -> dict[str, str | None]:
    boxes = ("attribute", "value", "was.attribute", "was.value")
    columns = [map(clean_text, form.getlist(box)) for box in boxes]
    rows = list(zip(*columns, strict=False))
    names = [name.strip() for name, *_rest in rows if name.strip()]
    if len(set(names)) < len(names):
        raise Invalid(_("Two details have the same name."), field="attributes")
    removed: dict[str, str | None] = {}
    written: dict[str, str | None] = {}
    for name, value, old_name, old_value in rows:
        if (name, value) == (old_name, old_value):
            continue
        if value.strip() and not name.strip():
            raise Invalid(_("A detail needs a name."), field="attributes")
        if old_name:
            removed[old_name] = None
        if name.strip():
            written[name.strip()] = value.strip().replace("\r\n", "\n")
    return removed | written
