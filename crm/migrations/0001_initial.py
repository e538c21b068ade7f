import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("channels_app", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lead",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("lead")),
                ("name", models.CharField(blank=True, max_length=200)),
                ("contact_phone", models.CharField(blank=True, max_length=200)),
                ("attributes", models.JSONField(blank=True, default=dict)),
                ("blocked", models.BooleanField(default=False)),
                ("search", django.contrib.postgres.search.SearchVectorField(editable=False, null=True)),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="crm.lead",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LeadImport",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("imp")),
                ("actor", models.JSONField()),
                ("filename", models.CharField(max_length=255)),
                ("file", models.FileField(blank=True, max_length=200, upload_to="")),
                ("overwrite", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preview", "Preview"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="preview",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("total_rows", models.PositiveIntegerField()),
                ("outcomes", models.JSONField(default=dict)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
            options={
                "verbose_name": "import",
            },
        ),
        migrations.CreateModel(
            name="LeadMerge",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("merge")),
                ("actor", models.JSONField()),
                ("evidence", models.JSONField()),
                ("winner_before", models.JSONField()),
                ("loser_before", models.JSONField()),
                ("winner_after", models.JSONField()),
                ("undone_at", models.DateTimeField(null=True)),
                (
                    "loser",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="crm.lead"
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "winner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="crm.lead"
                    ),
                ),
            ],
            options={
                "verbose_name": "merge",
            },
        ),
        migrations.CreateModel(
            name="LeadHistory",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("hist")),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("linked", "Linked"),
                            ("named", "Named"),
                            ("merged", "Merged"),
                            ("unmerged", "Unmerged"),
                            ("edited", "Edited"),
                            ("unlinked", "Unlinked"),
                            ("split", "Split"),
                            ("kept_apart", "Kept Apart"),
                        ],
                        max_length=16,
                    ),
                ),
                ("actor", models.JSONField()),
                ("evidence", models.JSONField()),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField()),
                (
                    "lead",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="history", to="crm.lead"
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "merge",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="crm.leadmerge",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "lead history",
            },
        ),
        migrations.CreateModel(
            name="MergeSuggestion",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("sugg")),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("claim", "Claim"),
                            ("different_external", "Different External"),
                            ("different_telegram", "Different Telegram"),
                            ("kept_apart", "Kept Apart"),
                        ],
                        max_length=24,
                    ),
                ),
                ("evidence", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("merged", "Merged"), ("dismissed", "Dismissed")],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="crm.lead",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="crm.lead"
                    ),
                ),
            ],
            options={
                "verbose_name": "suggestion",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Pipeline",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("pipe")),
                ("name", models.CharField(max_length=200)),
                ("is_default", models.BooleanField(default=False)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RefusedRow",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("line", models.PositiveIntegerField()),
                ("cause", models.TextField()),
                (
                    "lead_import",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="refused_rows",
                        to="crm.leadimport",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Stage",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("stage")),
                ("name", models.CharField(max_length=200)),
                ("order", models.PositiveIntegerField()),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="stages", to="crm.pipeline"
                    ),
                ),
            ],
            options={
                "ordering": ["order", "id"],
            },
        ),
        migrations.AddField(
            model_name="lead",
            name="stage",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="crm.stage"
            ),
        ),
        migrations.CreateModel(
            name="IgnoredIdentifier",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("ign")),
                ("key", models.TextField(db_collation="C")),
                (
                    "channel",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="channels_app.channel",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["organization", "key"], name="ignored_by_key")],
            },
        ),
        migrations.CreateModel(
            name="KeptApart",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("apart")),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="crm.lead",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="crm.lead"
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(fields=("first", "second"), name="keptapart_once"),
                    models.CheckConstraint(
                        condition=models.Q(("first__lt", models.F("second"))), name="keptapart_ordered"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ContactIdentifier",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("ident")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("EXTERNAL", "Customer id"),
                            ("PHONE", "Phone"),
                            ("EMAIL", "Email"),
                            ("WHATSAPP_USER", "WhatsApp user"),
                            ("WHATSAPP_LID", "WhatsApp id"),
                            ("TELEGRAM", "Telegram id"),
                            ("VISITOR", "Visitor"),
                        ],
                        max_length=16,
                    ),
                ),
                ("value", models.TextField()),
                ("key", models.TextField(db_collation="C", editable=False)),
                ("address", models.TextField()),
                ("claimed", models.BooleanField(default=False)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "lead",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identifiers",
                        to="crm.lead",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["key", "organization"], name="identifier_by_key")],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("claimed", False)),
                        fields=("organization", "key"),
                        name="identifier_one_owner",
                    ),
                    models.UniqueConstraint(fields=("lead", "key"), name="identifier_once_per_lead"),
                    models.UniqueConstraint(
                        condition=models.Q(("type", "EXTERNAL")), fields=("lead",), name="one_external_id"
                    ),
                ],
            },
        ),
        migrations.AddIndex(
            model_name="leadimport",
            index=models.Index(fields=["organization", "id"], name="import_by_organization"),
        ),
        migrations.AddIndex(
            model_name="leadmerge",
            index=models.Index(fields=["organization", "created_at", "id"], name="merge_by_age"),
        ),
        migrations.AddIndex(
            model_name="mergesuggestion",
            index=models.Index(
                condition=models.Q(("state", "open")),
                fields=["organization", "created_at", "id"],
                name="suggestion_open",
            ),
        ),
        migrations.AddConstraint(
            model_name="mergesuggestion",
            constraint=models.UniqueConstraint(fields=("first", "second"), name="mergesuggestion_once"),
        ),
        migrations.AddConstraint(
            model_name="mergesuggestion",
            constraint=models.CheckConstraint(
                condition=models.Q(("first__lt", models.F("second"))), name="mergesuggestion_ordered"
            ),
        ),
        migrations.AddConstraint(
            model_name="pipeline",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_default", True)),
                fields=("organization",),
                name="one_default_pipeline",
            ),
        ),
        migrations.AddIndex(
            model_name="lead",
            index=django.contrib.postgres.indexes.GinIndex(fields=["search"], name="lead_search"),
        ),
        migrations.AddIndex(
            model_name="lead",
            index=models.Index(fields=["organization", "created_at", "id"], name="lead_by_age"),
        ),
    ]
