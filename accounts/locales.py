"""The language and time zone that things are worded in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.conf import settings
from django.http import HttpRequest
from django.utils import translation
from django.utils.deprecation import MiddlewareMixin
from django_scopes import scope

from accounts.models import Organization, User
from accounts.regions import zone_names


class ProfileLanguageMiddleware(MiddlewareMixin):
    """After Django's own, which goes by the browser."""

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        if isinstance(request.user, User) and request.user.language:
            translation.activate(request.user.language)


def reader_zone(request: HttpRequest, user: User, organization: Organization) -> ZoneInfo:
    wanted = (user.time_zone, unquote(request.COOKIES.get("timezone", "")), organization.time_zone)
    return ZoneInfo(next((name for name in wanted if name in zone_names()), "UTC"))


def in_team_language(organization: Organization) -> translation.override:
    """For words that are stored with no reader at hand, such as why a reply failed."""
    try:
        return translation.override(translation.get_supported_language_variant(organization.language.lower()))
    except LookupError:
        return translation.override(settings.LANGUAGE_CODE)


@contextmanager
def working_for(organization_id: str) -> Iterator[Organization]:
    """For a job."""
    organization = Organization.objects.get(pk=organization_id)
    with scope(organization=organization_id), in_team_language(organization):
        yield organization
