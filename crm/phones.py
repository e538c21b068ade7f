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

# Words may stand around a typed number, as in "p:+55…" or "… ext. 12". A letter that touches a digit is a typo.
_AMONG_WORDS = re.compile(
    r"""
    [^\d+]*
    (?:0xx)?  # In Brazil this stands for the code of any carrier.
    (?P<number>(?:\+|(?<=0xx)|(?<![^\W\d_]))(?:\d|[^\w\#])*\d)
    (?:\W*(?:x|ext|r|ramal|\#)\W*\d{1,6})?
    (?:\W\D*)?
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A shorter number with no plus is one that lacks its area code, even if it starts like some country's.
_SHORTEST_WITHOUT_PLUS = 10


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


@lru_cache(maxsize=1024)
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
        as_written = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
        e164 = _modernise(as_written)
        return (
            e164
            if phonenumbers.is_valid_number(number if e164 == as_written else phonenumbers.parse(e164))
            else None
        )
    except phonenumbers.NumberParseException:
        return None


def _modernise(phone: str) -> str:
    """WhatsApp still names older accounts by numbering plans that have since changed."""
    return _MEXICO_WITH_MOBILE_ONE.sub(r"+52\1", _BRAZIL_WITHOUT_NINTH_DIGIT.sub(r"\g<1>9\2", phone))


def read_typed_phone(written: str, region: str) -> str | None:
    """E.164, or None if it is not a whole number. A mistyped number of the region is not taken for a foreign one."""
    match = _AMONG_WORDS.fullmatch(unicodedata.normalize("NFKC", written))
    if match is None:
        return None
    number, digits = match["number"], digits_of(match["number"])
    if re.match(r"\D*\+", number):
        return _valid_e164("+" + digits, None) or _of_plausible_length("+" + digits)
    if national := _valid_e164(digits, region):
        return national
    phone = _valid_e164("+" + digits.removeprefix("00"), None)
    return (
        phone
        if phone and (digits.startswith("00") or _is_written_as_foreign(number, phone, region))
        else None
    )


def complete_phone(written: str, country_code: str, area_code: str, region: str) -> str | None:
    """E.164 for a number whose codes were given apart from it. None if they do not make a valid number with it."""
    if "+" in written:
        return None
    country = digits_of(country_code).lstrip("0") or phonenumbers.country_code_for_region(region)
    areas = dict.fromkeys([digits_of(area_code).lstrip("0"), ""])
    match = _AMONG_WORDS.fullmatch(written)
    readings = (f"+{country}{area}{digits_of(match['number'])}" for area in areas) if match else ()
    return next(filter(None, (_valid_e164(reading, None) for reading in readings)), None)


def is_guessed_foreign(written: str, phone: str, region: str) -> bool:
    """Whether `phone` is another country's, although nothing but its first digits said so."""
    is_at_home = phone.startswith(f"+{phonenumbers.country_code_for_region(region)}")
    return not is_at_home and "+" not in written and not digits_of(written).startswith("0")


def _is_written_as_foreign(number: str, phone: str, region: str) -> bool:
    """Programs write bare digits. People set the first group apart, which is then a country's code or an area's."""
    groups = re.findall(r"\d+", number)
    if len("".join(groups)) < _SHORTEST_WITHOUT_PLUS:
        return False
    if len(groups) == 1:
        return True
    example = phonenumbers.example_number(region)
    area_digits = phonenumbers.length_of_national_destination_code(example) if example else 0
    return int(groups[0]) == phonenumbers.parse(phone).country_code and len(groups[0]) != area_digits


def _of_plausible_length(phone: str) -> str | None:
    """For a number in a range that is newer than the library's tables."""
    try:
        number = phonenumbers.parse(_modernise(phone))
    except phonenumbers.NumberParseException:
        return None
    kind = phonenumbers.PhoneNumberType.FIXED_LINE_OR_MOBILE
    reason = phonenumbers.is_possible_number_for_type_with_reason(number, kind)
    return _modernise(phone) if reason == phonenumbers.ValidationResult.IS_POSSIBLE else None
