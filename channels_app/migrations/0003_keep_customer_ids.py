"""A web chat's user ids were always taken for customer ids. Chats that exist keep that meaning."""

from typing import Any

from django.db import migrations


def keep_customer_ids(apps: Any, schema_editor: Any) -> None:
    chats = apps.get_model("channels_app", "Channel").objects.filter(provider="WEB")
    for chat in chats.exclude(mode="receive_only"):
        chat.public_config["userIdsAreCustomerIds"] = True
        chat.save(update_fields=["public_config"])


class Migration(migrations.Migration):
    dependencies = [("channels_app", "0002_subject_hashes")]

    operations = [migrations.RunPython(keep_customer_ids, migrations.RunPython.noop)]
