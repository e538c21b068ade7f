"""Language codes and their names, and detecting the language of a text on this machine."""

import re
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf.locale import LANG_INFO
from django.utils.translation import gettext as _

from core.language_names import ENGLISH_NAMES

UNKNOWN = "und"
# Only widely used languages are detected. With rare neighbours such as Galician, short Spanish and Portuguese messages
# are often left undecided. Each language also costs 0.2 MB in every process.
DETECTED_LANGUAGES = frozenset(
    "am ar bg bn ca cs da de el en es fa fi fr gu he hi hr ht hu hy id it ja ka km kn ko ml my nl no pa pl pt "  # noqa: SIM905
    "ro ru si sk sv sw ta te th tl tr uk ur vi zh".split()
)

# The model's label for codes, numbers and random letters.
_NOT_A_LANGUAGE = "zxx"
# With a lower threshold, names and addresses are mistaken for sentences in some language.
_LEAST_CONFIDENCE = 0.7
_FEWEST_LETTERS = 12
_MOST_CHARACTERS = 2000
# About eight words.
_CLEAR_LETTERS = 36
_DIGIT = re.compile(r"\d")
_LINK_OR_ADDRESS = re.compile(r"https?://\S+|\S*@\S+")
_loading = threading.Lock()


def detect_language(text: str) -> str | None:
    """None if the text is too short or too unclear to tell."""
    words = [word for word in text[:_MOST_CHARACTERS].split() if not _LINK_OR_ADDRESS.fullmatch(word)]
    prose = "".join(filter(str.isprintable, " ".join(words)))
    letters = "".join(filter(str.isalpha, prose))
    # Counted in bytes, because a script that needs few letters for a word takes more bytes for each letter.
    if len(letters.encode()) < _FEWEST_LETTERS:
        return None
    with _loading:  # Otherwise every thread that gets here first would load a copy of its own.
        identifier = _identifier()
    code, confidence = identifier.classify(prose)
    if code == _NOT_A_LANGUAGE or confidence < _LEAST_CONFIDENCE:
        return None
    return code


@dataclass(frozen=True)
class Guess:
    code: str
    # A short text with numbers is often an address or an order's details, copied from another language.
    has_numbers: bool
    is_clear: bool


def guess_writers_language(text: str) -> Guess | None:
    """Like `detect_language`, but names and numbers do not count."""
    text = text[:_MOST_CHARACTERS]
    tokens = (text.lower() if text.isupper() else text).split()
    words = [
        token
        for before, token in zip([".", *tokens], tokens, strict=False)
        if not _DIGIT.search(token) and (before[-1] in ".!?" or not token[0].isupper())
    ]
    prose, has_numbers = " ".join(words), bool(_DIGIT.search(text))
    code = detect_language(prose)
    if code is None:
        return None
    letters = "".join(filter(str.isalpha, _LINK_OR_ADDRESS.sub("", prose)))
    return Guess(code, has_numbers, len(letters.encode()) >= _CLEAR_LETTERS * (2 if has_numbers else 1))


@cache
def _identifier() -> Any:
    # Imported here, so that a hub that does not translate never loads the model.
    from core.language_model import load_identifier

    return load_identifier(DETECTED_LANGUAGES | {_NOT_A_LANGUAGE})


def is_language(code: str) -> bool:
    return base_of(code) in ENGLISH_NAMES


def base_of(code: str) -> str:
    """The language without its region: "pt" for "pt-BR"."""
    return code.partition("-")[0].lower()


def english_name(code: str) -> str:
    return str(LANG_INFO.get(code.lower(), {}).get("name") or ENGLISH_NAMES.get(base_of(code), code))


def language_name(code: str) -> str:
    return _("another language") if code == UNKNOWN else _(english_name(code))


def language_choices() -> list[tuple[str, str]]:
    codes = [code for code in LANG_INFO if "-" not in code and code in ENGLISH_NAMES] + ["pt-BR", "zh"]
    return sorted(((code, language_name(code)) for code in codes), key=lambda choice: choice[1])
