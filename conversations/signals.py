"""What the packages above this one can listen to.

Signals only announce what has happened. Each is sent inside the transaction, with its locks held, so a receiver must
be quick. Anything slow, or anything that calls another server, belongs in a job that the receiver queues.
"""

from django.dispatch import Signal

# Sent with `changes`, a list of `thread.edit.Change` of one organization: items have entered conversations or have
# changed. A receiver that must change a conversation too does so through that change's `edit`.
conversations_changed = Signal()
# Sent with `merge`.
lead_merged = Signal()
# Sent with `erasure` and `lead_ids`.
lead_erased = Signal()
