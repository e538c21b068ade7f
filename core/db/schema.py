"""Whether the database's tables are up to date, and bringing them there."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from core.db.locks import session_lock


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    """Safe to run from several processes at once."""
    if is_migrated():
        return
    with session_lock("migrate"):
        call_command("migrate", interactive=False, verbosity=0)
