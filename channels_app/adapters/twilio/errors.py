from django.utils.translation import gettext_lazy as _

_MEANINGS = {
    "11751": _("The file is too large for this carrier."),
    "21211": _("This is not a valid phone number."),
    "21408": _("The Twilio account may not send to this country."),
    "21610": _("This person has sent STOP, and gets nothing until they send START."),
    "21614": _("This number is not a mobile."),
    "21617": _("The text is too long."),
    "30001": _("Twilio's queue overflowed. Try again later."),
    "30003": _("The phone is switched off or out of reach."),
    "30005": _("The number is unknown to its carrier."),
    "30006": _("This is a landline, or its carrier cannot be reached."),
    "30007": _("The carrier filtered it as spam."),
    "30032": _("The toll-free number is not verified for messaging."),
    "30034": _("The number is not registered for messaging in the US."),
    "63016": _("The 24-hour window has closed. Send a template instead."),
}


def meaning_of(code: str) -> str:
    return f"{_MEANINGS[code]} ({code})" if code in _MEANINGS else ""
