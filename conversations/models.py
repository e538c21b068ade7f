from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Agent, TenantModel
from channels_app.canonical import Provider
from channels_app.models import Channel
from core.ids import IdField
from crm.models import Lead, LeadMerge
from timeline.models import Item


class State(models.TextChoices):
    OPEN = "open", _("Open")
    SNOOZED = "snoozed", _("Snoozed")
    RESOLVED = "resolved", _("Resolved")
    SPAM = "spam", _("Spam")


class Conversation(TenantModel):
    """The one thread between a lead and an agent. Its row lock guards all its items."""

    id = IdField("conv")
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+", db_index=False)
    lead = models.ForeignKey(Lead, on_delete=models.PROTECT, related_name="+", db_index=False)
    merged_into = models.ForeignKey(
        "self", null=True, on_delete=models.PROTECT, related_name="+", db_index=False
    )
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)

    # Rises whenever an item enters or changes.
    version = models.BigIntegerField(default=0)
    # Its version when items last left it. A page that is older cannot be patched, only drawn anew.
    reset_version = models.BigIntegerField(default=0)
    # The greatest id among its items, which the next one must exceed.
    top_item_id = models.CharField(max_length=40, blank=True)

    # The last public message in thread order, with the rest of its sort key.
    last_message = models.ForeignKey(
        Item, null=True, on_delete=models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    last_message_at = models.DateTimeField(default=timezone.now)
    last_provider = models.CharField(max_length=16, blank=True)
    # Every provider it has used, for the channel filter.
    providers = ArrayField(models.CharField(max_length=16, choices=Provider), default=list)
    # See `routes.py`.
    routes = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["lead", "agent", "organization"],
                condition=Q(merged_into=None),
                name="one_thread_per_agent",
            )
        ]
        indexes = [
            models.Index(
                fields=["organization", "last_message_at", "id"],
                condition=Q(merged_into=None),
                name="thread_by_recency",
            ),
            models.Index(
                fields=["merged_into"], condition=Q(merged_into__isnull=False), name="thread_folded"
            ),
            models.Index(
                fields=["lead"], condition=Q(merged_into__isnull=False), name="thread_folded_by_lead"
            ),
        ]

    def __str__(self) -> str:
        return self.pk


class ThreadMove(TenantModel):
    """A thread of either lead at their merge: the winner's stayed, the loser's was handed over or folded."""

    id = models.BigAutoField(primary_key=True)
    merge = models.ForeignKey(LeadMerge, on_delete=models.CASCADE, related_name="+")
    conversation = models.ForeignKey(Conversation, on_delete=models.CASCADE, related_name="+")
    was_losers = models.BooleanField()
    into = models.ForeignKey(Conversation, null=True, on_delete=models.CASCADE, related_name="+")


class MovedItem(models.Model):
    """An item that was in that thread then, where an undo could not tell from the item itself."""

    id = models.BigAutoField(primary_key=True)
    move = models.ForeignKey(ThreadMove, on_delete=models.CASCADE, related_name="+")
    item = models.ForeignKey(Item, on_delete=models.CASCADE, related_name="+")


class Erasure(TenantModel):
    """All that stays of an erased person or a redacted message: who did it, when, and to which id."""

    id = IdField("erasure")
    subject_id = models.CharField(max_length=40)
    actor = models.JSONField()
    item_count = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.pk


class Tombstone(TenantModel):
    """A keyed hash of an erased message's provider id or, without a channel, of an erased identifier."""

    id = models.BigAutoField(primary_key=True)
    erasure = models.ForeignKey(Erasure, on_delete=models.CASCADE, related_name="+", db_index=False)
    channel = models.ForeignKey(
        Channel, null=True, on_delete=models.CASCADE, related_name="+", db_index=False
    )
    hash = models.UUIDField(db_index=True)


class Outgoing(TenantModel):
    """A reply in the outbox. It leaves once it is sent, failed or unknown; ids give the order of sending."""

    id = models.BigAutoField(primary_key=True)
    item = models.OneToOneField(Item, on_delete=models.CASCADE, related_name="outgoing")
    attempts = models.PositiveIntegerField(default=0)
    started_at = models.DateTimeField(null=True)
    # An earlier attempt may have gone out after all, and its echo may still come.
    follows_unknown = models.BooleanField(default=False)


class HeldUpdate(TenantModel):
    """A status, edit, deletion or reaction that came before its message."""

    id = models.BigAutoField(primary_key=True)
    channel = models.ForeignKey(Channel, on_delete=models.CASCADE, related_name="+", db_index=False)
    key = models.UUIDField(db_index=True)
    fields = models.JSONField()
    at = models.DateTimeField(null=True)
