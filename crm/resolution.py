"""What the resolver decided about a message."""

from dataclasses import dataclass, field

from crm.identifiers import Identifier
from crm.models import Lead, LeadHistory, LeadMerge


@dataclass(frozen=True)
class Resolution:
    lead: Lead
    # The confirmed identifier that the message came through or went to.
    through: Identifier
    changes: list[LeadHistory] = field(default_factory=list)
    # Some of the identifiers are another person's, and stay so.
    conflicted: bool = False
    # Changes to other leads, such as a new one for somebody who wrote from this lead's address.
    elsewhere: list[LeadHistory] = field(default_factory=list)

    @property
    def created(self) -> bool:
        return any(change.action == LeadHistory.Action.CREATED for change in self.changes)

    @property
    def linked(self) -> bool:
        return any(change.action == LeadHistory.Action.LINKED for change in self.changes)

    @property
    def merges(self) -> list[LeadMerge]:
        return [change.merge for change in [*self.changes, *self.elsewhere] if change.merge]
