import tarfile
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from config.backups import restore


class Command(BaseCommand):
    help = "Fills an empty installation from a backup."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            restore(file)
        except (tarfile.TarError, KeyError, EOFError, ValueError):
            raise CommandError(f"{file} is not a whole Conversas backup.") from None
        except OSError as error:
            raise CommandError(f"{error.filename or file}: {error.strerror}.") from None
        self.stdout.write("Restored. Start it with `conversas serve`.")
