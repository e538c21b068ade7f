from channels_app.adapters.base import Capabilities, Config, OutgoingMessage, Receipt, Sender
from channels_app.canonical import DeliveryStatus
from core import limits
from core.ids import new_id
from crm.identifiers import IdentifierType


class SimulatedSender(Sender):
    """Stands behind the demo's channels, whose customers read their replies on the demo's own page."""

    capabilities = Capabilities(tuple(IdentifierType.values), limits.TEXT_CHARACTERS, files_per_message=1)

    def send(self, config: Config, message: OutgoingMessage) -> Receipt:
        return Receipt(new_id("simulated"), status=DeliveryStatus.DELIVERED)
