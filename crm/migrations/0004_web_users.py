from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("crm", "0003_read_earlier_joins"),
    ]

    operations = [
        migrations.AlterField(
            model_name="contactidentifier",
            name="type",
            field=models.CharField(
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
