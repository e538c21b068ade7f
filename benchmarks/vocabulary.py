"""Invented words whose frequencies follow Zipf's law, as a language's do."""

import itertools
import random

_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
_chance = random.Random(1)

WORDS = list(
    dict.fromkeys("".join(_chance.choices(_SYLLABLES, k=_chance.randint(2, 4))) for _ in range(80_000))
)
_WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# Planted in a few old messages, and in none.
RARE, ABSENT = "xilofone", "quixotesco"


def some_words(chance: random.Random) -> list[str]:
    return chance.choices(WORDS, cum_weights=_WEIGHTS, k=2 + min(int(chance.expovariate(1 / 7)), 80))
