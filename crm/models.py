from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext as _

from accounts.models import TenantModel
from core import limits
from core.ids import IdField
from crm.identifiers import Identifier, IdentifierType, format_identifier


class Pipeline(TenantModel):
    id = IdField("pipe")
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    is_default = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organization"], condition=Q(is_default=True), name="one_default_pipeline"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Stage(TenantModel):
    id = IdField("stage")
    pipeline = models.ForeignKey(Pipeline, on_delete=models.CASCADE, related_name="stages")
    name = models.CharField(max_length=limits.NAME_CHARACTERS)
    order = models.PositiveIntegerField()

    class Meta:
        ordering = ["order", "id"]

    def __str__(self) -> str:
        return self.name


class Lead(TenantModel):
    """A contact. One that was merged away stays, so that its id keeps working."""

    id = IdField("lead")
    name = models.CharField(max_length=limits.NAME_CHARACTERS, blank=True)
    # Free text for people to read. It identifies nobody.
    contact_phone = models.CharField(max_length=limits.NAME_CHARACTERS, blank=True)
    # The business's own facts about the contact, such as a tax id.
    attributes = models.JSONField(default=dict, blank=True)
    # Their messages are kept, but wake nobody.
    blocked = models.BooleanField(default=False)
    stage = models.ForeignKey(Stage, on_delete=models.PROTECT, related_name="+")
    merged_into = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="+")
    search = SearchVectorField(null=True, editable=False)

    class Meta:
        indexes = [
            GinIndex(fields=["search"], name="lead_search"),
            models.Index(fields=["organization", "created_at", "id"], name="lead_by_age"),
        ]

    def __str__(self) -> str:
        return self.name or self.pk

    @property
    def ranked_identifiers(self) -> list["ContactIdentifier"]:
        priority = IdentifierType.values.index
        return sorted(self.identifiers.all(), key=lambda row: (row.claimed, priority(row.type), row.pk))

    @property
    def display_name(self) -> str:
        if self.name:
            return self.name
        confirmed = [row for row in self.ranked_identifiers if not row.claimed]
        readable = [row for row in confirmed if row.type != IdentifierType.EXTERNAL] or confirmed
        return str(readable[0]) if readable else _("Unnamed contact")


class ContactIdentifier(TenantModel):
    id = IdField("ident")
    lead = models.ForeignKey(Lead, on_delete=models.CASCADE, related_name="identifiers", db_index=False)
    type = models.CharField(max_length=16, choices=IdentifierType)
    value = models.TextField()
    # See `identifier_key`.
    key = models.TextField(db_collation="C", editable=False)
    address = models.TextField()
    claimed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["organization", "key"], condition=Q(claimed=False), name="identifier_one_owner"
            ),
            models.UniqueConstraint(fields=["lead", "key"], name="identifier_once_per_lead"),
            models.UniqueConstraint(fields=["lead"], condition=Q(type="EXTERNAL"), name="one_external_id"),
        ]
        indexes = [models.Index(fields=["key", "organization"], name="identifier_by_key")]

    def __str__(self) -> str:
        return format_identifier(self.type, self.value)

    def as_identifier(self) -> Identifier:
        return Identifier(self.type, self.value, self.claimed, self.address)


class IgnoredIdentifier(TenantModel):
    """Names no contact: a channel's own address or, without a channel, an entry of the block list."""

    id = IdField("ign")
    key = models.TextField(db_collation="C")
    channel = models.OneToOneField(
        "channels_app.Channel", null=True, on_delete=models.CASCADE, related_name="+"
    )

    class Meta:
        indexes = [models.Index(fields=["organization", "key"], name="ignored_by_key")]

    def __str__(self) -> str:
        return format_identifier(self.identifier.type, self.identifier.value)

    @property
    def identifier(self) -> Identifier:
        kind, _colon, value = self.key.partition(":")
        return Identifier(kind, value)


class LeadMerge(TenantModel):
    id = IdField("merge")
    winner = models.ForeignKey(Lead, on_delete=models.PROTECT, related_name="+")
    loser = models.ForeignKey(Lead, on_delete=models.PROTECT, related_name="+")
    actor = models.JSONField()
    evidence = models.JSONField()
    # Snapshots of both leads, which is all that an undo needs of them.
    winner_before = models.JSONField()
    loser_before = models.JSONField()
    winner_after = models.JSONField()
    undone_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "merge"
        indexes = [models.Index(fields=["organization", "created_at", "id"], name="merge_by_age")]

    def __str__(self) -> str:
        return self.pk


class LeadHistory(TenantModel):
    class Action(models.TextChoices):
        CREATED = "created"
        LINKED = "linked"
        NAMED = "named"
        MERGED = "merged"
        UNMERGED = "unmerged"
        EDITED = "edited"
        UNLINKED = "unlinked"
        SPLIT = "split"
        KEPT_APART = "kept_apart"

    id = IdField("hist")
    lead = models.ForeignKey(Lead, on_delete=models.CASCADE, related_name="history")
    action = models.CharField(max_length=16, choices=Action)
    actor = models.JSONField()
    evidence = models.JSONField()
    before = models.JSONField(null=True)
    after = models.JSONField()
    merge = models.ForeignKey(LeadMerge, null=True, on_delete=models.SET_NULL, related_name="+")

    class Meta:
        verbose_name_plural = "lead history"

    def __str__(self) -> str:
        return self.pk


class LeadPair(TenantModel):
    """Two leads, the lower id first, so that each pair has one spelling."""

    first = models.ForeignKey(Lead, on_delete=models.CASCADE, related_name="+", db_index=False)
    second = models.ForeignKey(Lead, on_delete=models.CASCADE, related_name="+")

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["first", "second"], name="%(class)s_once"),
            models.CheckConstraint(condition=Q(first__lt=F("second")), name="%(class)s_ordered"),
        ]


class KeptApart(LeadPair):
    """A person said that these are two people. It holds for whatever they are merged into, too."""

    id = IdField("apart")


class MergeSuggestion(LeadPair):
    class Reason(models.TextChoices):
        CLAIM = "claim"
        DIFFERENT_EXTERNAL = "different_external"
        DIFFERENT_TELEGRAM = "different_telegram"
        KEPT_APART = "kept_apart"

    class State(models.TextChoices):
        OPEN = "open"
        MERGED = "merged"
        DISMISSED = "dismissed"

    id = IdField("sugg")
    reason = models.CharField(max_length=24, choices=Reason)
    evidence = models.JSONField()
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)

    class Meta(LeadPair.Meta):
        verbose_name = "suggestion"
        indexes = [
            models.Index(
                fields=["organization", "created_at", "id"], condition=Q(state="open"), name="suggestion_open"
            )
        ]


class LeadImport(TenantModel):
    """A CSV file given on the import page. The file itself is dropped as soon as it is done with."""

    class State(models.TextChoices):
        PREVIEW = "preview"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = IdField("imp")
    actor = models.JSONField()
    filename = models.CharField(max_length=255)
    file = models.FileField(max_length=200, blank=True)
    overwrite = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=State, default=State.PREVIEW)
    error = models.TextField(blank=True)
    total_rows = models.PositiveIntegerField()
    # How many rows had each outcome. Their sum is where an interrupted import goes on.
    outcomes = models.JSONField(default=dict)

    class Meta:
        verbose_name = "import"
        indexes = [models.Index(fields=["organization", "id"], name="import_by_organization")]

    @property
    def done_rows(self) -> int:
        return sum(self.outcomes.values())


class RefusedRow(models.Model):
    id = models.BigAutoField(primary_key=True)
    lead_import = models.ForeignKey(LeadImport, on_delete=models.CASCADE, related_name="refused_rows")
    line = models.PositiveIntegerField()
    # It names the column but not the value, so that nothing personal outlives the file.
    cause = models.TextField()
