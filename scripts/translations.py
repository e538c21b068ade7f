"""Brings each catalog in locale/ up to date with the source, and compiles it.

Run it after changing any words, fill in the empty entries, and run it again.
"""

import io
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation.template import templatize

ROOT = Path(__file__).parents[1]
CATALOGS = sorted(ROOT.glob("locale/*/LC_MESSAGES/django.po"))
_KEYWORDS = {
    **extract.DEFAULT_KEYWORDS,
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": (1, 2),
    "pgettext_lazy": ((1, "c"), 2),
}


def sources() -> Iterator[str]:
    for package in sorted(each.parent for each in ROOT.glob("*/__init__.py") if each.parent.name != "tests"):
        yield from (path.read_text() for path in sorted(package.rglob("*.py")))
    for path in sorted(ROOT.glob("templates/**/*.html")):
        # Django turns a template into something like Python, whose indentation means nothing.
        yield "\n".join(map(str.lstrip, templatize(path.read_text()).splitlines()))


def messages_in_source() -> Catalog:
    found = Catalog()
    for source in sources():
        for _line, words, _comments, context in extract.extract(
            "python", io.BytesIO(source.encode()), _KEYWORDS
        ):
            found.add(words, context=context)
    return found


def read(path: Path) -> Catalog:
    return pofile.read_po(io.StringIO(path.read_text()))


def compiled(catalog: Catalog) -> bytes:
    output = io.BytesIO()
    mofile.write_mo(output, catalog)
    return output.getvalue()


def main() -> None:
    wanted = messages_in_source()
    for path in CATALOGS:
        catalog = read(path)
        catalog.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
        with path.open("wb") as file:
            pofile.write_po(file, catalog, width=0, sort_output=True, ignore_obsolete=True)
        path.with_suffix(".mo").write_bytes(compiled(read(path)))
        print(f"{path.relative_to(ROOT)}: {sum(not message.string for message in catalog)} to translate")


if __name__ == "__main__":
    main()
