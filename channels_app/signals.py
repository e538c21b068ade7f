from django.dispatch import Signal

# channel: it was made or changed. Sent inside the transaction.
channel_saved = Signal()
