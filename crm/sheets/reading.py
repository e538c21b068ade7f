"""A CSV file of contacts as spreadsheets save it: finding its header, and giving its rows one by one."""

import csv
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO

import chardet
from django.utils.translation import gettext as _

from core import limits
from core.errors import Invalid, TooLarge
from core.formats.payloads import clean_text
from core.formats.spreadsheets import undo_defusing
from crm.sheets.columns import IDENTIFYING, Role, read_header, role_of

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SEPARATORS = ["\t", ";", ",", "|"]
_HEADER_WITHIN_LINES = 50
_SAMPLE_BYTES = 64 * 1024
_LINE_CHARACTERS = limits.MEGABYTE


@dataclass(frozen=True)
class RawRow:
    line: int
    cells: list[str]
    problem: str = ""


class Sheet:
    """Raises `Invalid` for what is wrong with the whole file. Needs a file that can seek."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._encoding = chardet.detect(_telling_sample(file), include_encodings=_ENCODINGS)["encoding"]
        if self._encoding is None:
            raise Invalid(_("This is not a text file. In the spreadsheet, save it as CSV."), field="file")
        with self._lines() as lines:
            top = list(islice(lines, _HEADER_WITHIN_LINES))
        self._lines_above = _find_header(top)
        self._separator = _separator_of(top[self._lines_above])
        records = self._records()
        header = next(records)
        records.close()
        if header.problem:
            raise Invalid(_("Line %(line)d: %(problem)s") % vars(header), field="file")
        self._header, self.columns = header.cells, read_header(header.cells)

    def rows(self) -> Iterator[RawRow]:
        for row in islice(self._records(), 1, None):
            if row.problem or (any(row.cells) and row.cells != self._header):
                yield row

    def count_rows(self) -> int:
        """Reads the whole file, so that one that is broken or too long is refused before any of it is imported."""
        count = sum(1 for _row in islice(self.rows(), limits.CSV_ROWS + 1))
        if count > limits.CSV_ROWS:
            raise TooLarge(
                _("A file may have at most %(n)s rows.") % {"n": f"{limits.CSV_ROWS:,}"}, field="file"
            )
        return count

    def _records(self) -> Generator[RawRow, None, None]:
        with self._lines() as lines:
            reader = csv.reader(
                islice(lines, self._lines_above, None),
                delimiter=self._separator,
                skipinitialspace=True,
                strict=True,
            )
            while True:
                begins = reader.line_num + 1
                line = self._lines_above + begins
                try:
                    cells = next(reader)
                except StopIteration:
                    return
                except csv.Error:
                    if reader.line_num > begins:  # It has swallowed the rows below.
                        problem = _("Line %(line)d opens a quotation mark that is not properly closed.")
                        raise Invalid(problem % {"line": line}, field="file") from None
                    yield RawRow(line, [], _("A quotation mark is out of place, or a cell is far too long."))
                else:
                    yield RawRow(line, [undo_defusing(cell).strip() for cell in cells])

    @contextmanager
    def _lines(self) -> Iterator[Iterator[str]]:
        self._file.seek(0)
        text = io.TextIOWrapper(self._file, self._encoding, errors="replace")
        try:
            yield map(_checked, iter(lambda: text.readline(_LINE_CHARACTERS), ""))
        finally:
            if not text.closed:
                text.detach()


def _telling_sample(file: IO[bytes]) -> bytes:
    """From where the file first leaves ASCII, which may be far down."""
    file.seek(0)
    first = block = file.read(_SAMPLE_BYTES)
    while block and block.isascii():
        block = file.read(_SAMPLE_BYTES)
    return block + file.read(_SAMPLE_BYTES) if block else first


def _checked(line: str) -> str:
    if len(line) >= _LINE_CHARACTERS:
        raise TooLarge(_("A line may have at most 1 MB."), field="file")
    return clean_text(line).removeprefix("\ufeff")


def _find_header(lines: list[str]) -> int:
    """The line that names the most columns we know. Titles above it name few or none."""
    roles = [{role_of(cell) for cell in re.split(r"[\t;,|]", line)[: limits.CSV_COLUMNS]} for line in lines]
    known = [len(found - {Role.ATTRIBUTE}) if found & {*IDENTIFYING} else 0 for found in roles]
    if not any(known):
        problem = _(
            "No header was found. One column must be called email, phone, telefone, celular or whatsapp."
        )
        raise Invalid(problem, field="file")
    return known.index(max(known))


def _separator_of(header: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = _SEPARATORS
    try:
        return sniffer.sniff(header[:4096], "".join(_SEPARATORS)).delimiter
    except csv.Error:  # There is one column.
        return ","
