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
    # Of the admin's pages. The worker words its reports in it.
    language = models.CharField(max_length=16, blank=True, default="")
    overwrite = models.BooleanField(default=False)
    state = models.CharField(max_length=16, choices=State, default=State.PREVIEW)
    error = models.TextField(blank=True)
    total_rows = models.PositiveIntegerField()
    # How many rows had each outcome. Their sum is where an interrupted import goes on.
    outcomes = models.JSONField(default=dict)
    # Where in the file that is. See `Bookmark`.
    bookmark = models.JSONField(null=True)
    # The file's header, and the `Role` of each column. Both are empty for a file that version 0.1 previewed.
    header = models.JSONField(default=list)
    roles = models.JSONField(default=list)
    # It rises with each change to the roles or to `overwrite`, which makes the forecast out of date.
    revision = models.PositiveIntegerField(default=0)
    # How many rows would have each outcome, as far as the forecast has come.
    forecast = models.JSONField(default=dict)
    # The lines for which the admin has seen and accepted a merge. Without a forecast, any row may merge.
    merging_lines = models.JSONField(null=True)

    class Meta:
        verbose_name = "import"
        indexes = [models.Index(fields=["organization", "id"], name="import_by_organization")]

    @property
    def done_rows(self) -> int:
        return sum(self.outcomes.values())

    @property
    def foreseen_rows(self) -> int:
        return sum(self.forecast.values())

    @property
    def has_forecast(self) -> bool:
        return self.revision > 0 and self.foreseen_rows == self.total_rows


class RowReport(models.Model):
    """In a preview, what would become of a row. From then on, only a row that was refused or has a warning has one."""

    id = models.BigAutoField(primary_key=True)
    lead_import = models.ForeignKey(LeadImport, on_delete=models.CASCADE, related_name="reports")
    line = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16, default="refused")
    # The refusal or the warnings. It names the column but not the value, so that it can outlive the file.
    cause = models.TextField()
    # Only in a preview: the row's name and addresses, then its lead and the others that it concerns.
    label = models.TextField(blank=True, default="")
    leads = models.JSONField(default=list)
    # Of a refused row, so that it can be downloaded. They are cleared after a week, and by any erasure.
    cells = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(fields=["lead_import", "outcome", "line"], name="report_by_outcome")]
