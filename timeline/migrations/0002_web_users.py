from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("timeline", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="item",
            name="identifier_type",
            field=models.CharField(
                blank=True,
                choices=[
                    ("EXTERNAL", "Customer id"),
                    ("PHONE", "Phone"),
                    ("EMAIL", "Email"),
                    ("WHATSAPP_USER", "WhatsApp user"),
                    ("WHATSAPP_LID", "WhatsApp id"),
                    ("TELEGRAM", "Telegram id"),
                    ("WEB_USER", "Site user"),
                    ("VISITOR", "Visitor"),
                ],
                max_length=16,
            ),
        ),
    ]
