from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser
from tqdm import tqdm

from accounts.callers import Actor
from accounts.commands import OrganizationCommand
from accounts.models import Organization
from conversations.contacts.csv_import import OUTCOMES, Importer
from crm.sheets.reading import Sheet


class Command(OrganizationCommand):
    help = "Imports contacts from a CSV file. Exits with 1 if any row was refused."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--overwrite", action="store_true", help="replace values that known contacts have"
        )

    def run(self, organization: Organization, **options: Any) -> None:
        counts: Counter[str] = Counter()
        with options["file"].open("rb") as file:
            sheet = Sheet(file)
            importer = Importer(
                organization, sheet, Actor("command", "import_leads"), overwrite=options["overwrite"]
            )
            with tqdm(
                total=sheet.count_rows(), unit=" rows", disable=None if options["verbosity"] else True
            ) as bar:
                for batch in importer.batches():
                    for result in importer.import_batch(batch):
                        counts[result.outcome] += 1
                        if result.cause:
                            bar.clear()
                            self.stdout.write(f"Line {result.line}: {result.cause}")
                    bar.update(len(batch))
        told = [f"{counts[outcome]} {label}" for outcome, label in OUTCOMES.items() if counts[outcome]]
        self.stdout.write(f"{counts.total()} rows: {', '.join(told) or 'nothing to do'}.")
        if counts["refused"]:
            raise CommandError("Some rows were refused. The others are imported.")
