from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_makers_and_submissions"),
    ]

    operations = [
        migrations.AddField(
            model_name="agent",
            name="answer_within_seconds",
            field=models.PositiveIntegerField(db_default=120, default=120),
        ),
    ]
