import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("integrations", "0002_model_endpoints"),
    ]

    operations = [
        migrations.AlterField(
            model_name="call",
            name="topic",
            field=models.CharField(
                choices=[
                    ("message.created", "Message Created"),
                    ("message.failed", "Message Failed"),
                    ("conversation.updated", "Conversation Updated"),
                    ("lead.merged", "Lead Merged"),
                    ("lead.erased", "Lead Erased"),
                    ("agent.reply_requested", "Reply Requested"),
                ],
                max_length=32,
            ),
        ),
        migrations.AlterField(
            model_name="subscription",
            name="events",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    choices=[
                        ("message.created", "Message Created"),
                        ("message.failed", "Message Failed"),
                        ("conversation.updated", "Conversation Updated"),
                        ("lead.merged", "Lead Merged"),
                        ("lead.erased", "Lead Erased"),
                        ("agent.reply_requested", "Reply Requested"),
                    ],
                    max_length=32,
                ),
                size=None,
            ),
        ),
    ]
