from django.db import migrations, models


class Migration(migrations.Migration):
    """New names in Python. The table and the column stay as they are."""

    dependencies = [("conversations", "0002_initial")]

    operations = [
        migrations.AlterModelTable("spell", "conversations_spell"),
        migrations.RenameModel("Spell", "Case"),
        migrations.AlterField(
            "conversation", "in_spell", models.BooleanField(db_column="in_spell", default=False)
        ),
        migrations.RenameField("conversation", "in_spell", "in_case"),
    ]
