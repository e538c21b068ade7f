"""An AI's tool calls and reasoning, as items of their own."""

from accounts.callers import Caller
from conversations.access import check_agent
from conversations.models import Conversation
from conversations.thread.edit import add_items, save_change
from conversations.thread.locks import lock_conversation
from conversations.thread.used_addresses import address_to_visitor
from core import limits
from core.db.transactions import restartable
from core.errors import Invalid
from timeline import files
from timeline.models import Item, ItemType
from timeline.parts import Part


@restartable
def record_tool_item(
    caller: Caller, conversation_id: str, *, text: str, parts: list[Part], visibility: str | None
) -> tuple[Item, bool]:
    """Returns the item, and whether it is new: a `toolCallId` seen before updates its item."""
    conversation = lock_conversation(caller.organization, conversation_id)
    check_agent(caller, conversation)
    if not (text or parts):
        raise Invalid("A tool item needs `text` or `parts`.", field="parts")
    parts, attachments = files.adopt_uploads(caller.organization, parts)
    item = _earlier_item(conversation, [part["toolCallId"] for part in parts if part["type"] == "tool-call"])
    is_new = item is None
    if item is None:
        item = Item(organization=caller.organization, type=ItemType.TOOL, agent_id=conversation.agent_id)
        item.visibility = visibility or item.visibility
        item.place()
        address_to_visitor(item, conversation)
    elif visibility not in (None, item.visibility):
        raise Invalid("An item keeps the visibility that it was made with.", field="visibility")
    item.text = text or item.text
    item.parts = _updated(item.parts, parts)
    if len(item.parts) > limits.PARTS_PER_ITEM:
        raise Invalid(f"An item may have at most {limits.PARTS_PER_ITEM} parts.", field="parts")
    if is_new:
        add_items(conversation, item)
    else:
        save_change(item)
    files.save_attachments(item, attachments)
    return item, is_new


def _earlier_item(conversation: Conversation, call_ids: list[str]) -> Item | None:
    tool_items = conversation.items.filter(type=ItemType.TOOL).order_by("-arrival")
    for call_id in call_ids:
        if found := tool_items.filter(parts__contains=[{"type": "tool-call", "toolCallId": call_id}]).first():
            return found
    return None


def _updated(old: list[Part], new: list[Part]) -> list[Part]:
    parts = list(old)
    for part in new:
        call_id = part["toolCallId"] if part["type"] == "tool-call" else None
        at = next(
            (
                i
                for i, each in enumerate(parts)
                if each["type"] == "tool-call" and each["toolCallId"] == call_id
            ),
            None,
        )
        if at is None:
            parts += [part] * (part not in old)
        elif part["state"] != "partial" or parts[at]["state"] == "partial":  # Late progress undoes no result.
            parts[at] = parts[at] | part
    return parts
