from django.dispatch import Signal

# Sent inside the transaction with `channel`, which was made or changed, and its `earlier_config` without credentials.
channel_saved = Signal()
