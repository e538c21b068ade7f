from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="organization",
            name="unique_details",
            field=models.JSONField(
                blank=True,
                db_default=[],
                default=list,
                help_text="The names of the details that no two contacts share.",
            ),
        ),
    ]
