"""The tables of an import. `crm.models` loads them."""

from django.db import models

from accounts.models import TenantModel
from core.ids import IdField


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
