from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_makers_and_submissions"),
        ("crm", "0004_web_users"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="leadhistory",
            index=models.Index(models.F("actor__id"), name="history_by_actor"),
        ),
        migrations.AddIndex(
            model_name="leadmerge",
            index=models.Index(models.F("actor__id"), name="merge_by_actor"),
        ),
    ]
