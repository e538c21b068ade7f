from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("crm", "0005_actor_indexes")]

    operations = [migrations.RenameModel("RefusedRow", "RowReport")]
