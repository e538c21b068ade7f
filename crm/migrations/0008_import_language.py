from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crm", "0007_import_forecast"),
    ]

    operations = [
        migrations.AddField(
            model_name="leadimport",
            name="language",
            field=models.CharField(blank=True, default="", max_length=16),
        ),
    ]
