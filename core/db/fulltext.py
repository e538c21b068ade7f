"""Full-text search that ignores case and accents.

Words are split here rather than by PostgreSQL, so that no extension or locale is needed. Each one
is stored behind a short mark of its tenant, which keeps tenants apart inside a shared GIN index.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib.postgres.search import SearchVectorField
from django.db.models import Lookup

from core.hashing import digest

# Chinese and Japanese put no spaces between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_WRITTEN_WORD = re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[\u0300-\u036f])+")
_WORD_CHARACTERS = 64
# PostgreSQL refuses a search vector over 1 MB. This leaves room for the bytes that it adds to each word.
_VECTOR_BYTES = 800_000
# A shorter prefix matches too much of the index.
SHORTEST_PREFIX = 3


def fold(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", _ACCENT.sub("", decomposed))


def split_words(text: str) -> list[str]:
    return [word[:_WORD_CHARACTERS] for word in _WORD.findall(fold(text))]


def find_words(text: str, wanted: str) -> Iterator[tuple[int, int]]:
    """Where the text has the words of a search, however they are written there."""
    terms = split_words(wanted)
    prefix = terms[-1] if terms and len(terms[-1]) >= SHORTEST_PREFIX else None
    for word in _WRITTEN_WORD.finditer(text if terms else ""):
        folded = fold(word[0])[:_WORD_CHARACTERS]
        if folded in terms or (prefix and folded.startswith(prefix)):
            yield word.span()


def vector(tenant: str, terms: Iterable[str]) -> str:
    """Of a very long text, only the words that come first."""
    lexemes, size = [], 0
    for lexeme in _lexemes(tenant, dict.fromkeys(terms)):
        size += len(lexeme.encode()) + 1
        if size > _VECTOR_BYTES:
            break
        lexemes.append(lexeme)
    return " ".join(lexemes)


def query(tenant: str, terms: list[str], *, last_is_prefix: bool) -> str:
    return " & ".join(_lexemes(tenant, terms)) + (":*" if last_is_prefix else "")


def _lexemes(tenant: str, terms: Iterable[str]) -> list[str]:
    mark = digest(tenant).hex[:4]
    return ["'" + mark + term.replace("\\", "\\\\").replace("'", "''") + "'" for term in terms]


@SearchVectorField.register_lookup
class Finds(Lookup):
    """`search__finds=query(…)`, through the GIN index."""

    lookup_name = "finds"
    template = "{} @@ {}::tsquery"

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        left, left_params = self.process_lhs(compiler, connection)
        right, right_params = self.process_rhs(compiler, connection)
        return self.template.format(left, right), (*left_params, *right_params)


@SearchVectorField.register_lookup
class Holds(Finds):
    """The same test in a form that cannot use the index, for rows already picked another way."""

    lookup_name = "holds"
    template = "ts_match_vq({}, {}::tsquery)"
