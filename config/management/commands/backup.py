from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connection

from config.backups import back_up
from config.data_folder import data_folder


class Command(BaseCommand):
    help = "Writes the database, the files and the keys to one new file. It is safe while serving."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if file.exists():
            raise CommandError(f"{file} exists already.")
        if not connection.introspection.table_names():
            raise CommandError(f"The database is empty. Is {data_folder()} the right CONVERSAS_DATA_DIR?")
        try:
            lost = back_up(file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        for name in lost:
            self.stderr.write(f"The storage has no {name}, so the backup lacks it too.")
        self.stdout.write(f"Wrote {file}. It opens every message and credential: keep it private.")
