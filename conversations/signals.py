"""What the packages above may hear of. All but `translation_due` are sent inside the transaction, under its locks."""

from django.dispatch import Signal

# item, conversation: a message is about to enter the thread. Receivers may change both in memory.
message_arriving = Signal()
# item, conversation, translate: the same for a reply of ours.
reply_drafted = Signal()
# item: a public message is in its thread.
message_created = Signal()
# item: its sender changed its text.
message_edited = Signal()
# item: an event is in its thread.
conversation_updated = Signal()
# conversation: an undo or a split has changed which messages it has. Receivers may change it in memory.
thread_divided = Signal()
# merge
lead_merged = Signal()
# erasure, lead_ids
lead_erased = Signal()
# item: a reply's turn to go out has come, but it has yet to be translated. A `Refusal` fails it.
translation_due = Signal()
