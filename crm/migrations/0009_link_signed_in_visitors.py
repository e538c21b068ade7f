"""Reads from the leads' history which visitor each signed-in user had been."""

from typing import Any

from django.db import migrations


def link_visitors(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("crm", "ContactIdentifier").objects
    entries = apps.get_model("crm", "LeadHistory").objects.filter(
        actor__type="channel", evidence__provider="WEB", evidence__identifiers__1__type="VISITOR"
    )
    for organization_id, evidence in entries.values_list("organization", "evidence").iterator():
        signed_in, earlier = (each["value"] for each in evidence["identifiers"][:2])
        if signed_in.startswith("u") and earlier.startswith("v"):
            rows.filter(organization=organization_id, key=f"VISITOR:{earlier}").update(
                seen_with=f"VISITOR:{signed_in}"
            )


class Migration(migrations.Migration):
    dependencies = [("crm", "0008_import_language")]

    operations = [migrations.RunPython(link_visitors, migrations.RunPython.noop)]
