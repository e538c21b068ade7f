from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django_scopes import scope

from accounts.models import Organization
from core.db import schema
from core.errors import Refusal


class OrganizationCommand(BaseCommand):
    """Runs inside the organization that `--org` names."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--org", required=True, metavar="ID", help="the organization's id")

    def handle(self, *args: Any, org: str, **options: Any) -> None:
        schema.migrate()
        organization = Organization.objects.filter(pk=org).first()
        if organization is None:
            raise CommandError(f"There is no organization {org}.")
        try:
            with scope(organization=organization.pk):
                self.run(organization, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from None
        except OSError as error:
            raise CommandError(
                f"{error.filename or options['file']}: {error.strerror or 'not a regular file'}"
            ) from None

    def run(self, organization: Organization, **options: Any) -> None:
        raise NotImplementedError
