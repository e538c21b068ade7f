"""Telling a text's language, locally."""

import re

import pycld2
from django.conf.locale import LANG_INFO
from django.utils.translation import gettext as _

UNKNOWN = "und"

_FEWEST_LETTERS = 12
_NOT_PROSE = re.compile(r"https?://\S+|\S*@\S+")
# CLD2 still uses some withdrawn codes.
_CURRENT_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh"}
_NAMES = {
    _CURRENT_CODES.get(code, code): name.replace("_", " ").title()
    for name, code in reversed(pycld2.LANGUAGES)
}


def detect_language(text: str) -> str | None:
    """None if the text is too short, or too mixed, to tell."""
    words = [word for word in text[:2000].split() if not _NOT_PROSE.fullmatch(word)]
    prose = "".join(filter(str.isprintable, " ".join(words)))
    # Counted in bytes, since scripts with fewer letters to a word take more for each.
    if len("".join(filter(str.isalpha, prose)).encode()) < _FEWEST_LETTERS:
        return None
    is_reliable, _size, [(_name, code, *_scores), *_others] = pycld2.detect(prose, isPlainText=True)
    return (
        _CURRENT_CODES.get(code, code) if is_reliable and code != "un" and not code.startswith("xx") else None
    )


def is_language(code: str) -> bool:
    return base_of(code) in _NAMES and base_of(code) not in ("un", "xx", "xxx")


def base_of(code: str) -> str:
    """Of "pt-BR", "pt"."""
    return code.partition("-")[0].lower()


def english_name(code: str) -> str:
    return str(LANG_INFO.get(code.lower(), {}).get("name") or _NAMES.get(base_of(code), code))


def language_name(code: str) -> str:
    return _("another language") if code == UNKNOWN else _(english_name(code))


def language_choices() -> list[tuple[str, str]]:
    codes = [code for code in LANG_INFO if "-" not in code and code in _NAMES] + ["pt-BR", "zh"]
    return sorted(((code, language_name(code)) for code in codes), key=lambda choice: choice[1])
