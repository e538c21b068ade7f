import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crm", "0006_row_reports"),
    ]

    operations = [
        migrations.AddField(
            model_name="leadimport",
            name="bookmark",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="leadimport",
            name="forecast",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="leadimport",
            name="header",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="leadimport",
            name="merging_lines",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="leadimport",
            name="revision",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="leadimport",
            name="roles",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="rowreport",
            name="cells",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="rowreport",
            name="label",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.AddField(
            model_name="rowreport",
            name="leads",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="rowreport",
            name="outcome",
            field=models.CharField(default="refused", max_length=16),
        ),
        migrations.AlterField(
            model_name="rowreport",
            name="lead_import",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="reports", to="crm.leadimport"
            ),
        ),
        migrations.AddIndex(
            model_name="rowreport",
            index=models.Index(fields=["lead_import", "outcome", "line"], name="report_by_outcome"),
        ),
    ]
