import phonenumbers
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _


def validate_region(region: str) -> None:
    if region not in phonenumbers.SUPPORTED_REGIONS:
        raise ValidationError(_("Use a two-letter country code, such as BR, PT or US."))
