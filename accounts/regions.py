import functools
import zoneinfo

import phonenumbers
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

zone_names = functools.cache(zoneinfo.available_timezones)


def validate_region(region: str) -> None:
    if region not in phonenumbers.SUPPORTED_REGIONS:
        raise ValidationError(_("Use a two-letter country code, such as BR, PT or US."))


def validate_zone(name: str) -> None:
    if name not in zone_names():
        raise ValidationError(_("Use a time zone such as America/Sao_Paulo."))


def zone_choices() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(zone_names() - {"localtime", "Factory"})]
