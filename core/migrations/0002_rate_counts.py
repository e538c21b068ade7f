from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("core", "0001_cache_table")]
    # Unlogged: losing the counts in a crash costs nothing.
    operations = [
        migrations.RunSQL(
            "CREATE UNLOGGED TABLE core_rate (key uuid, minute bigint, count integer NOT NULL, PRIMARY KEY (key, minute))",
            "DROP TABLE core_rate",
        )
    ]
