from typing import Any

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q

from accounts.models import Agent, TenantModel
from channels_app.canonical import Provider
from core import encryption, limits
from core.ids import IdField


class Channel(TenantModel):
    """One number, bot, mailbox or web widget."""

    class Mode(models.TextChoices):
        LIVE = "live"
        # Made by the ingest API for messages that name no channel.
        RECEIVE_ONLY = "receive_only"
        # The demo's: it never calls out.
        SIMULATED = "simulated"

    id = IdField("chan")
    agent = models.ForeignKey(Agent, on_delete=models.PROTECT, related_name="+")
    provider = models.CharField(max_length=16, choices=Provider)
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.LIVE)
    # The business's own address, as the provider last reported it.
    address = models.TextField(blank=True)
    public_config = models.JSONField(default=dict)
    encrypted_config = models.TextField(blank=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "provider"],
                condition=Q(mode="receive_only"),
                name="one_receive_only_channel",
            )
        ]
        indexes = [models.Index(fields=["organization"], name="channel_by_organization")]

    def __str__(self) -> str:
        return self.name

    @property
    def credentials(self) -> dict[str, Any]:
        return encryption.decrypt(self.encrypted_config) if self.encrypted_config else {}

    @property
    def config(self) -> dict[str, Any]:
        return {**self.public_config, **self.credentials}

    @property
    def webhook_url(self) -> str | None:
        if self.mode != self.Mode.LIVE:
            return None
        return f"{settings.CONVERSAS_PUBLIC_URL}/webhooks/{self.provider.lower()}/{self.pk}"


class Delivery(TenantModel):
    """One authenticated webhook request, as it arrived but for credentials."""

    class State(models.TextChoices):
        PENDING = "pending"
        PROCESSED = "processed"
        IGNORED = "ignored"
        WAITING = "waiting"
        FAILED = "failed"

    id = IdField("dlv")
    channel = models.ForeignKey(Channel, on_delete=models.PROTECT, related_name="+", db_index=False)
    body = models.BinaryField()
    content_type = models.CharField(max_length=200, blank=True)
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    # When the worker takes over, unless the delivery is finished first.
    retry_at = models.DateTimeField(null=True)
    # Hashes of the addresses and message ids in the body, by which an erasure finds it.
    mentions = ArrayField(models.BigIntegerField(), default=list, editable=False)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(fields=["channel", "id"], name="delivery_by_channel"),
            models.Index(fields=["retry_at"], condition=Q(retry_at__isnull=False), name="delivery_due"),
            models.Index(fields=["id"], condition=Q(state="failed"), name="delivery_failed"),
            GinIndex(fields=["mentions"], name="delivery_mentions"),
        ]

    def __str__(self) -> str:
        return self.pk
