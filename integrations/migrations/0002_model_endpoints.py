from django.db import migrations, models


class Migration(migrations.Migration):
    """Names the relation from an organization. The table stays as it is."""

    dependencies = [("integrations", "0001_initial")]

    operations = [
        migrations.AlterField(
            "modelendpoint",
            "organization",
            models.ForeignKey(
                db_index=False,
                on_delete=models.PROTECT,
                related_name="model_endpoints",
                to="accounts.organization",
            ),
        )
    ]
