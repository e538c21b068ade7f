"""A lead's own fields as one flat mapping, so that edits, merges and undos treat them all alike.

The names are `name`, `contactPhone`, `stageId`, `blocked` and `attributes.<name>`. None is no value.
"""

import json
from typing import Any

from django.utils.translation import gettext as _

from core import limits
from core.errors import Invalid
from crm.models import Lead

Fields = dict[str, Any]

ATTRIBUTE = "attributes."


def tidy_name(name: str) -> str:
    return " ".join(name.split())[: limits.NAME_CHARACTERS]


def attribute_fields(attributes: dict[str, Any]) -> Fields:
    return {ATTRIBUTE + name: value for name, value in attributes.items()}


def fields_of(snapshot: dict[str, Any]) -> Fields:
    own = {name: snapshot[name] for name in ("name", "contactPhone", "stageId", "blocked") if snapshot[name]}
    return own | attribute_fields(snapshot["attributes"])


def set_fields(lead: Lead, fields: Fields) -> None:
    """In memory."""
    for name, value in fields.items():
        if name == "name":
            lead.name = tidy_name(value or "")
        elif name == "contactPhone":
            lead.contact_phone = value or ""
        elif name == "stageId":
            lead.stage_id = value
        elif name == "blocked":
            lead.blocked = bool(value)
        elif value in (None, ""):
            lead.attributes.pop(name.removeprefix(ATTRIBUTE), None)
        else:
            lead.attributes[name.removeprefix(ATTRIBUTE)] = value


def check_attribute_count(lead: Lead, had: int = 0) -> None:
    """A merge may have taken a lead past the limit, which must not stop other edits."""
    if len(lead.attributes) > max(had, limits.ATTRIBUTES_PER_LEAD):
        problem = _("A contact may have at most %(n)d attributes.") % {"n": limits.ATTRIBUTES_PER_LEAD}
        raise Invalid(problem, field="attributes")


def field_label(name: str) -> str:
    labels = {
        "name": _("Name"),
        "contactPhone": _("Other phone"),
        "stageId": _("Stage"),
        "externalId": _("Customer id"),
    }
    return labels.get(name) or name.removeprefix(ATTRIBUTE)


def as_typed(value: Any) -> str:
    """An attribute's value as it stands in a form or a spreadsheet."""
    return value if isinstance(value, str) else json.dumps(value)
