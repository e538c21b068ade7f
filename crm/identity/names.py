"""Comparing people's names. The answer may be "cannot tell", so `differ` is not the opposite of `agree`."""

import re
import unicodedata
from functools import lru_cache

from core.db.fulltext import split_words
from crm.identifiers import is_placeholder

_TITLES_AND_PARTICLES = frozenset(
    re.findall(
        r"\w+", "sr sra srta dr dra prof profa dona seu mr mrs ms miss de da do das dos del la van von e y"
    )
)
_NO_NAME = re.compile(
    r"(novo |new )?(cliente?|customer|contato|contact|lead|visitante|visitor|guest|user|usuario|teste?)"
    r"|sem nome|no name|nao informado|desconhecido|anonimo|consumidor( final)?"
)
# Spellings of one sound, as in Thiago and Tiago, Sousa and Souza, or Karla and Carla.
_SOUNDS = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        ("ph", "f"),
        ("(?<![ln])h", ""),
        ("y", "i"),
        ("w", "v"),
        ("k", "c"),
        ("z", "s"),
        (r"([a-z])\1+", r"\1"),
    ]
]
_DIMINUTIVE = re.compile(r"(\w{2,}?)s?(?:inh|it)([ao])")
# Short forms that are not simply the start of the full name.
_SHORT_FORMS = {
    "ze": "jose",
    "zeca": "jose",
    "pepe": "jose",
    "bia": "beatriz bianca",
    "gabi": "gabriela gabriel gabriele gabrielly",
    "chico": "francisco",
    "paco": "francisco",
    "pancho": "francisco",
    "beto": "roberto alberto humberto gilberto",
    "duda": "eduarda eduardo",
    "dudu": "eduardo",
    "nando": "fernando",
    "nanda": "fernanda",
    "cida": "aparecida",
    "tiao": "sebastiao",
    "toninho": "antonio",
    "tony": "antonio anthony",
    "manu": "emanuel emanuela",
    "bel": "isabel isabela",
    "carol": "carolina caroline",
    "cadu": "carlos",
    "malu": "maria",
    "lupe": "guadalupe",
    "nacho": "ignacio",
    "bob": "robert",
    "bill": "william",
    "jim": "james",
    "joe": "joseph",
    "mike": "michael",
    "dave": "david",
    "steve": "steven stephen",
    "liz": "elizabeth",
    "beth": "elizabeth elisabete",
    "kate": "katherine",
    "jr": "junior",
}
_LONGEST_ABBREVIATION = 4
# What follows one of these is somebody else's name, as in "Eva - esposa do Rui".
_RELATION = re.compile(
    r"\b(mae|pai|espos[ao]|marido|mulher|filh[ao]|irmao?|namorad[ao]|ti[ao]|avo|sogr[ao]|secretaria"
    r"|madre|padre|hij[ao]|herman[ao]|mother|father|wife|husband|daughter|son of|sister|brother)(?= .)"
)
# At the end of a name, these tell a person from the relative whom they are named after.
_GENERATIONS = {
    "jr": "junior",
    **{each: each for each in ("junior", "filho", "filha", "neto", "sobrinho", "ii", "iii")},
}


def is_comparable(name: str) -> bool:
    return bool(_words(name))


def is_full(name: str) -> bool:
    """It has a surname as well, as far as one can tell."""
    return len(_words(name)) > 1 or (
        is_comparable(name) and _RELATION.search(" ".join(split_words(name))) is not None
    )


def agree(one: str, other: str) -> bool:
    """Each word of the shorter name is in the longer one, in some spelling."""
    ones, others = _words(one), _words(other)
    if not (ones and others):
        return False
    if len(ones) > 1 and len(others) > 1 and _generation(ones, others) != _generation(others, ones):
        return False
    return "".join(ones) == "".join(others) or _is_within(ones, others) or _is_within(others, ones)


def differ(one: str, other: str) -> bool:
    """Clearly, as "Maria Souza" and "Pedro Souza" do. Names in different scripts may be one name."""
    ones, others = _words(one), _words(other)
    return bool(ones and others) and _script(ones) == _script(others) and not agree(one, other)


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    """Empty for what is no person's name, such as an address, a placeholder or a nickname with emoji."""
    if "@" in name or is_placeholder(name) or any(unicodedata.category(each) == "So" for each in name):
        return ()
    # A note in brackets or quotes, as in 'Ana (shop)', is not part of the name.
    words = split_words(re.sub(r'\([^()]*\)|"[^"]*"', " ", name))
    if _NO_NAME.fullmatch(" ".join(words)) or not any(word.isalpha() for word in words):
        return ()
    if relation := _RELATION.search(" ".join(words)):
        # With no name of their own, as in "Mãe da Ana", the whole is their name, and matches no part of Ana's.
        own = relation.string[: relation.start()].split()
        words = own or ["".join(word for word in words if word not in _TITLES_AND_PARTICLES)]
    return tuple(word for word in words if word not in _TITLES_AND_PARTICLES)


def _generation(words: tuple[str, ...], other: tuple[str, ...]) -> str:
    """Empty if the other name has that word before its end, where it is an ordinary surname."""
    return "" if words[-1] in other[:-1] else _GENERATIONS.get(words[-1], "")


def _script(words: tuple[str, ...]) -> str:
    letter = next((each for each in "".join(words) if each.isalpha()), "a")
    return unicodedata.name(letter, "?").split()[0]


def _is_within(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    left = list(long)
    # Initials are matched last, so that one does not use up a word that is there in full.
    for word in sorted(short, key=len, reverse=True):
        matches = [each for each in left if _is_same_word(word, each)]
        if not matches:
            return False
        left.remove(word if word in matches else matches[0])
    return True


def _is_same_word(one: str, other: str) -> bool:
    if not (one.isalpha() and other.isalpha()):
        return one == other
    return _sound(one) == _sound(other) or _is_short_for(one, other) or _is_short_for(other, one)


def _is_short_for(short: str, full: str) -> bool:
    if len(short) == 1:
        return full.startswith(short)
    if _sound(full) in map(_sound, _SHORT_FORMS.get(short, "").split()):
        return True
    if len(short) == 2 and short[0] != full[0]:
        return False  # Too little to go by sound: Zé is not Sebastião.
    short, full = _sound(short), _sound(full)
    if diminutive := _DIMINUTIVE.fullmatch(short):
        stem, ending = diminutive.groups()
        is_other_gender = {ending, full[-1:]} == {"a", "o"}
        return full.startswith(stem.replace("qu", "c")) and not is_other_gender
    # One letter more usually makes another name, as in Luis and Luisa.
    return 2 <= len(short) <= min(_LONGEST_ABBREVIATION, len(full) - 2) and full.startswith(short)


@lru_cache(maxsize=1024)
def _sound(word: str) -> str:
    for pattern, sound in _SOUNDS:
        word = pattern.sub(sound, word)
    return word
