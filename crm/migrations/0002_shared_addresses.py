import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_unique_details"),
        ("crm", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DoubtfulJoin",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("doubt")),
            ],
        ),
        migrations.RemoveIndex(
            model_name="contactidentifier",
            name="identifier_by_key",
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="copies",
            field=models.PositiveSmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="is_copy",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="marked_shared",
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="nickname",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="seen_with",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="contactidentifier",
            name="stated_name",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="leadhistory",
            name="action",
            field=models.CharField(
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
                    ("marked", "Marked"),
                ],
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="mergesuggestion",
            name="reason",
            field=models.CharField(
                choices=[
                    ("claim", "Claim"),
                    ("different_external", "Different External"),
                    ("different_telegram", "Different Telegram"),
                    ("kept_apart", "Kept Apart"),
                    ("different_names", "Different Names"),
                    ("different_detail", "Different Detail"),
                    ("different_whatsapp", "Different Whatsapp"),
                    ("same_detail", "Same Detail"),
                    ("too_many", "Too Many"),
                ],
                max_length=24,
            ),
        ),
        migrations.AddIndex(
            model_name="contactidentifier",
            index=models.Index(
                fields=["key", "organization", "is_copy", "stated_name"], name="identifier_holders"
            ),
        ),
        migrations.AddConstraint(
            model_name="contactidentifier",
            constraint=models.CheckConstraint(
                condition=models.Q(("is_copy", False), ("claimed", True), _connector="OR"),
                name="copy_is_claimed",
            ),
        ),
        migrations.AddField(
            model_name="doubtfuljoin",
            name="entry",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="crm.leadhistory"
            ),
        ),
        migrations.AddField(
            model_name="doubtfuljoin",
            name="organization",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="accounts.organization",
            ),
        ),
        migrations.AddIndex(
            model_name="doubtfuljoin",
            index=models.Index(fields=["organization", "id"], name="doubt_by_organization"),
        ),
    ]
