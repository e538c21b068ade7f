import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("channels_app", "0001_initial"),
        ("conversations", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Item",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("msg")),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("message", "Message"),
                            ("event", "Event"),
                            ("identification", "Identification"),
                            ("tool", "Tool"),
                        ],
                        default="message",
                        max_length=16,
                    ),
                ),
                (
                    "visibility",
                    models.CharField(
                        choices=[("public", "Public"), ("private", "Private")], default="public", max_length=8
                    ),
                ),
                ("text", models.TextField(blank=True)),
                ("parts", models.JSONField(default=list)),
                ("search", django.contrib.postgres.search.SearchVectorField(editable=False, null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("redacted", models.BooleanField(default=False)),
                ("position", models.DateTimeField()),
                ("arrival", models.BigIntegerField(default=0)),
                ("revision", models.BigIntegerField(null=True)),
                (
                    "provider",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("EVOLUTION", "WhatsApp"),
                            ("WABA", "WhatsApp Cloud"),
                            ("TWILIO", "Twilio"),
                            ("TELEGRAM", "Telegram"),
                            ("EMAIL", "Email"),
                            ("WEB", "Web"),
                            ("API", "API"),
                        ],
                        db_collation="C",
                        max_length=16,
                    ),
                ),
                ("external_id", models.TextField(blank=True)),
                (
                    "direction",
                    models.CharField(
                        blank=True, choices=[("INBOUND", "Inbound"), ("OUTBOUND", "Outbound")], max_length=8
                    ),
                ),
                (
                    "author_type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("CONTACT", "Contact"),
                            ("AGENT", "Agent"),
                            ("OPERATOR", "Operator"),
                            ("SYSTEM", "System"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "content_type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("TEXT", "Text"),
                            ("IMAGE", "Photo"),
                            ("AUDIO", "Audio"),
                            ("VIDEO", "Video"),
                            ("DOCUMENT", "Document"),
                            ("STICKER", "Sticker"),
                            ("LOCATION", "Location"),
                            ("CONTACT", "Contact card"),
                            ("INTERACTIVE", "Menu choice"),
                            ("UNSUPPORTED", "Unsupported message"),
                        ],
                        max_length=16,
                    ),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                ("read_at", models.DateTimeField(null=True)),
                ("imported", models.BooleanField(default=False)),
                (
                    "identifier_type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("EXTERNAL", "Customer id"),
                            ("PHONE", "Phone"),
                            ("EMAIL", "Email"),
                            ("WHATSAPP_USER", "WhatsApp user"),
                            ("WHATSAPP_LID", "WhatsApp id"),
                            ("TELEGRAM", "Telegram id"),
                            ("VISITOR", "Visitor"),
                        ],
                        max_length=16,
                    ),
                ),
                ("identifier_value", models.TextField(blank=True)),
                ("address", models.TextField(blank=True)),
                ("address_withdrawn", models.BooleanField(default=False)),
                (
                    "delivery_status",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Queued"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("delivered", "Delivered"),
                            ("read", "Read"),
                            ("failed", "Not delivered"),
                            ("unknown", "May not have been sent"),
                        ],
                        max_length=16,
                    ),
                ),
                ("failure_reason", models.TextField(blank=True)),
                ("translate_to", models.CharField(blank=True, max_length=35)),
                ("request_key", models.UUIDField(null=True)),
                ("request_digest", models.UUIDField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.agent",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="channels_app.channel",
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", core.ids.IdField("file")),
                ("file", models.FileField(blank=True, max_length=200, upload_to="")),
                ("media_type", models.CharField(max_length=200)),
                ("filename", models.CharField(blank=True, max_length=255)),
                ("size", models.BigIntegerField(null=True)),
                ("source", models.JSONField(null=True)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="timeline.item",
                    ),
                ),
            ],
            options={
                "verbose_name": "file",
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[],
            options={
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("timeline.item",),
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="timeline.item"
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("key", models.UUIDField()),
                ("payload", models.JSONField(null=True)),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="channels_app.channel",
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="channels_app.delivery",
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="origins",
                        to="timeline.item",
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="accounts.organization",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                fields=["conversation", "position", "provider", "id"], name="item_thread_order"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["conversation", "arrival"], name="item_arrival"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("revision__isnull", False)),
                fields=["conversation", "revision"],
                name="item_changed",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("direction", "INBOUND"), ("read_at__isnull", True)),
                fields=["organization", "conversation"],
                name="item_unread",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("conversation", None)),
                fields=["organization", "created_at", "id"],
                name="item_orphan",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("request_key__isnull", False)),
                fields=["request_key"],
                name="item_request_key",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("delivery_status__in", ["pending", "unknown"])),
                fields=["conversation"],
                name="item_unsettled",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("type", "tool")), fields=["conversation", "arrival"], name="item_tool"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("identifier_type", "VISITOR")),
                fields=["identifier_value", "position", "provider", "id"],
                name="item_by_visitor",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=django.contrib.postgres.indexes.GinIndex(fields=["search"], name="item_search"),
        ),
        migrations.AddIndex(
            model_name="attachment",
            index=models.Index(fields=["file"], name="attachment_by_file"),
        ),
        migrations.AddConstraint(
            model_name="origin",
            constraint=models.UniqueConstraint(fields=("key", "channel"), name="message_once_per_channel"),
        ),
    ]
