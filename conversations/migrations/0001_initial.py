import django.contrib.postgres.fields
import django.utils.timezone
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("conv")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("snoozed", "Snoozed"),
                            ("resolved", "Resolved"),
                            ("spam", "Spam"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                ("snoozed_until", models.DateTimeField(null=True)),
                (
                    "priority",
                    models.CharField(
                        choices=[
                            ("low", "Low"),
                            ("normal", "Normal"),
                            ("high", "High"),
                            ("urgent", "Urgent"),
                        ],
                        default="normal",
                        max_length=8,
                    ),
                ),
                (
                    "participants",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=40), default=list, size=None
                    ),
                ),
                (
                    "mentioned",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=40), default=list, size=None
                    ),
                ),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("needs_person", models.BooleanField(default=False)),
                (
                    "ai_pause",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "None"),
                            ("time", "Time"),
                            ("resolved", "Resolved"),
                            ("resumed", "Resumed"),
                        ],
                        max_length=8,
                    ),
                ),
                ("ai_paused_until", models.DateTimeField(null=True)),
                (
                    "agent_wrote_at",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.DateTimeField(), default=list, size=None
                    ),
                ),
                ("language", models.CharField(blank=True, max_length=35)),
                ("in_spell", models.BooleanField(default=False)),
                ("waiting_since", models.DateTimeField(null=True)),
                ("ai_answered_last", models.BooleanField(default=False)),
                ("version", models.BigIntegerField(default=0)),
                ("reset_version", models.BigIntegerField(default=0)),
                ("top_item_id", models.CharField(blank=True, max_length=40)),
                ("last_message_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_provider", models.CharField(blank=True, max_length=16)),
                (
                    "providers",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("EVOLUTION", "WhatsApp"),
                                ("WABA", "WhatsApp Cloud"),
                                ("TWILIO", "Twilio"),
                                ("TELEGRAM", "Telegram"),
                                ("EMAIL", "Email"),
                                ("WEB", "Web"),
                                ("API", "API"),
                            ],
                            max_length=16,
                        ),
                        default=list,
                        size=None,
                    ),
                ),
                ("routes", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("erasure")),
                ("subject_id", models.CharField(max_length=40)),
                ("actor", models.JSONField()),
                ("item_count", models.PositiveIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HeldUpdate",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.UUIDField(db_index=True)),
                ("fields", models.JSONField()),
                ("at", models.DateTimeField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MovedItem",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Outgoing",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("started_at", models.DateTimeField(null=True)),
                ("follows_unknown", models.BooleanField(default=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SavedReply",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("saved")),
                ("shortcut", models.CharField(max_length=50)),
                ("text", models.TextField()),
            ],
        ),
    ]
