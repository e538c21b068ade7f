"""An AI's tool calls and reasoning, as items of their own."""

from accounts.callers import Caller
from conversations.access import items_in, visible_files
from conversations.models import Conversation
from conversations.thread.edit import ConversationEdit, edit_as_caller
from conversations.thread.used_addresses import address_to_visitor
from core import limits
from core.db.transactions import restartable
from core.errors import Invalid
from timeline import files
from timeline.models import Item, ItemType, Visibility
from timeline.parts import Part


@restartable
def record_tool_item(
    caller: Caller, conversation_id: str, *, text: str, parts: list[Part], visibility: str | None
) -> tuple[Item, bool]:
    """Returns the item, and whether it is new. A `toolCallId` that was seen before updates its item."""
    with edit_as_caller(caller, conversation_id) as edit:
        if not (text or parts):
            raise Invalid("A tool item needs `text` or `parts`.", field="parts")
        parts, attachments = files.adopt_uploads(caller.organization, parts, lambda: visible_files(caller))
        earlier = _find_earlier(caller, edit.conversation, parts)
        item = edit.watch(earlier) if earlier else _add_item(edit, visibility)
        if visibility not in (None, item.visibility):
            raise Invalid("An item keeps the visibility that it was made with.", field="visibility")
        item.text = text or item.text
        item.parts = _merge_parts(item.parts, parts)
        if len(item.parts) > limits.PARTS_PER_ITEM:
            raise Invalid(f"An item may have at most {limits.PARTS_PER_ITEM} parts.", field="parts")
        files.save_attachments(item, attachments)
    return item, earlier is None


def _add_item(edit: ConversationEdit, visibility: str | None) -> Item:
    conversation = edit.conversation
    item = Item(
        organization_id=conversation.organization_id,
        type=ItemType.TOOL,
        agent_id=conversation.agent_id,
        visibility=visibility or Visibility.PUBLIC,
    )
    item.place()
    address_to_visitor(item, conversation)
    edit.add(item)
    return item


def _find_earlier(caller: Caller, conversation: Conversation, parts: list[Part]) -> Item | None:
    """The newest item that has one of these parts' tool calls."""
    tool_items = items_in(caller, conversation).filter(type=ItemType.TOOL).order_by("-arrival")
    for part in parts:
        if part["type"] == "tool-call":
            same_call = [{"type": "tool-call", "toolCallId": part["toolCallId"]}]
            if found := tool_items.filter(parts__contains=same_call).first():
                return found
    return None


def _merge_parts(old: list[Part], new: list[Part]) -> list[Part]:
    """A part for a tool call that is already there updates it. Other parts are added, unless they are repeats."""
    parts = list(old)
    for part in new:
        index = _index_of_call(parts, part["toolCallId"]) if part["type"] == "tool-call" else None
        if index is None:
            if part not in old:
                parts.append(part)
        # A progress report that comes late must not replace the call's result.
        elif part["state"] != "partial" or parts[index]["state"] == "partial":
            parts[index] = parts[index] | part
    return parts


def _index_of_call(parts: list[Part], call_id: str) -> int | None:
    for index, part in enumerate(parts):
        if part["type"] == "tool-call" and part["toolCallId"] == call_id:
            return index
    return None
