_MEANINGS = {
    "11751": "The file is too large for this carrier.",
    "21211": "This is not a valid phone number.",
    "21408": "The Twilio account may not send to this country.",
    "21610": "This person has sent STOP, and gets nothing until they send START.",
    "21614": "This number is not a mobile.",
    "21617": "The text is too long.",
    "30001": "Twilio's queue overflowed. Try again later.",
    "30003": "The phone is switched off or out of reach.",
    "30005": "The number is unknown to its carrier.",
    "30006": "This is a landline, or its carrier cannot be reached.",
    "30007": "The carrier filtered it as spam.",
    "30032": "The toll-free number is not verified for messaging.",
    "30034": "The number is not registered for messaging in the US.",
    "63016": "The 24-hour window has closed. Send a template instead.",
}


def meaning_of(code: str) -> str:
    return f"{_MEANINGS[code]} ({code})" if code in _MEANINGS else ""
