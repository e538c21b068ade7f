from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import migrations, models


class Migration(migrations.Migration):
    """A new name in Python. The column and its index stay as they are."""

    dependencies = [("channels_app", "0001_initial")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("delivery", "delivery_mentions"),
                migrations.RenameField("delivery", "mentions", "subject_hashes"),
                migrations.AlterField(
                    "delivery",
                    "subject_hashes",
                    ArrayField(models.BigIntegerField(), db_column="mentions", default=list, editable=False),
                ),
                migrations.AddIndex(
                    "delivery", GinIndex(fields=["subject_hashes"], name="delivery_mentions")
                ),
            ]
        )
    ]
