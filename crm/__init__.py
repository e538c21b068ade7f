from typing import Any


def __getattr__(name: str) -> Any:
    """`crm.find_or_link_lead_by_contact`, imported late: models cannot load with their app's package."""
    if name == "find_or_link_lead_by_contact":
        from crm.resolver import find_or_link_lead_by_contact

        return find_or_link_lead_by_contact
    raise AttributeError(name)
