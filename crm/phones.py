"""One spelling for each phone number."""

import re
import unicodedata
from functools import lru_cache

import phonenumbers

_BRAZIL_WITHOUT_NINTH_DIGIT = re.compile(r"^(\+55[1-9]\d)([6-9]\d{7})$")
_MEXICO_WITH_MOBILE_ONE = re.compile(r"^\+521(\d{10})$")
_ARGENTINA_WITH_MOBILE_NINE = re.compile(r"^\+549(\d{10})$")
_BRAZIL_MOBILE = re.compile(r"^(\+55\d\d)9([6-9]\d{7})$")
_MEXICO = re.compile(r"^\+52(\d{10})$")
_ARGENTINA = re.compile(r"^\+54(\d{10})$")


# One message's number is read several times on its way in.
@lru_cache(maxsize=128)
def normalise_phone(written: str, region: str | None) -> str:
    """E.164 where the number can be read as one; otherwise its digits, as for a short code."""
    digits = digits_of(written)
    if re.match(r"[^\d]*\+", unicodedata.normalize("NFKC", written)):
        readings = ["+" + digits]
    else:
        # Programs often leave out the plus; people leave out the country.
        readings = [digits, "+" + digits.removeprefix("00")]
    for reading in readings:
        if valid := _valid_e164(reading, region):
            return valid
    return _modernise(readings[0])


def digits_of(text: str) -> str:
    return "".join(str(unicodedata.decimal(character)) for character in text if character.isdecimal())


def phone_key(phone: str) -> str:
    """What two spellings must share to be one number. Argentines often omit their mobile 9."""
    return _ARGENTINA_WITH_MOBILE_NINE.sub(r"+54\1", phone)


def phone_spellings(phone: str) -> set[str]:
    """Every form in which a normalised number may appear, as digits with the country code."""
    forms = {
        phone,
        phone_key(phone),
        _ARGENTINA.sub(r"+549\1", phone),
        _BRAZIL_MOBILE.sub(r"\1\2", phone),
        _MEXICO.sub(r"+521\1", phone),
    }
    return {digits_of(form) for form in forms}


def format_phone(phone: str) -> str:
    try:
        number = phonenumbers.parse(phone)
    except phonenumbers.NumberParseException:
        return phone
    return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.INTERNATIONAL)


def _valid_e164(reading: str, region: str | None) -> str | None:
    try:
        number = phonenumbers.parse(reading, region)
        e164 = _modernise(phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164))
        return e164 if phonenumbers.is_valid_number(phonenumbers.parse(e164)) else None
    except phonenumbers.NumberParseException:
        return None


def _modernise(phone: str) -> str:
    """WhatsApp still names older accounts by numbering plans that have since changed."""
    return _MEXICO_WITH_MOBILE_ONE.sub(r"+52\1", _BRAZIL_WITHOUT_NINTH_DIGIT.sub(r"\g<1>9\2", phone))


def is_dialable(phone: str) -> bool:
    """Whether a normalised number has its country and a plausible length."""
    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(phone))
    except phonenumbers.NumberParseException:
        return False
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE
