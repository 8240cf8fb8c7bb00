"""Delimited text. DuckDB reads a clean file in place; any other is first copied into a clean one."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from samewise.connectors.files import decoding
from samewise.connectors.files.dialect import Dialect
from samewise.connectors.files.grid import Grid, NewPath, csv_options
from samewise.connectors.files.header import read_header
from samewise.connectors.files.limits import MAX_ROW_BYTES, row_too_long
from samewise.connectors.files.sniffing import sniff
from samewise.connectors.files.tidying import Tidier
from samewise.connectors.reading import Reading
from samewise.errors import SamewiseError, SourceError
from samewise.run import Run

_HEAD_BYTES = 2**18
_BINARY = re.compile("[\0\x02-\x08\x0e-\x1a]")


@dataclass(frozen=True)
class DelimitedFile:
    """A local, uncompressed file, and the name by which users know it."""

    path: Path
    name: str
    reading: Reading
    usual_delimiter: str
    run: Run

    def grid(self, new_path: NewPath) -> Grid:
        known = self.reading.encoding or decoding.evident_encoding(self.path)
        try:
            return self._grid(known or "utf-8", new_path)
        except decoding.UndecodableError:
            if known or (guess := decoding.guess_encoding(self.path)) == "utf-8":
                raise
        return self._grid(guess, new_path)

    def _grid(self, encoding: str, new_path: NewPath) -> Grid:
        reading = self.reading
        head, whole = self._head(encoding)
        sniffed = sniff(head, self.name, reading, self.usual_delimiter, whole=whole)
        if sniffed.whole and not any(any(map(str.strip, row)) for row in sniffed.rows):
            return Grid()
        dialect = sniffed.dialect
        header = read_header(sniffed.rows, self.name, reading.header_row, whole=sniffed.whole)
        if any(_BINARY.search(label or "") for label in header.names):
            raise SourceError(f"{self.name} is not delimited text. Give its --file-format or its --encoding.")
        notices = (*sniffed.notices, *header.notices)
        if not (reading.encoding or decoding.is_utf8(encoding)):
            notices = (decoding.encoding_notice(encoding), *notices)
        grid = Grid((self.path,), header.names, "read_csv", notices=notices, delimiter=dialect.delimiter)

        width = len(header.names)
        skipped = sniffed.declared + header.first_data_row
        tidier = Tidier(self.name, dialect, width, skipped, reading, self.run)
        # DuckDB passes over empty cells beyond the last field only while it takes them for NULL.
        surplus = reading.null_string is not None and any(len(row) > width for row in sniffed.rows)
        if decoding.is_utf8(encoding) and skipped == header.present and not surplus:
            line_end = "\r\n" if dialect.records(head, 1)[0].endswith("\r\n") else "\n"
            if (blank_lines := self._blank_lines_if_clean(dialect, line_end, width)) is not None:

                def explain() -> SamewiseError | None:
                    return tidier.fault(self._text(encoding))

                # DuckDB is more lenient about quotes, which costs little to make up for in a small file.
                if whole and (fault := tidier.fault(iter([head]))):
                    raise fault
                options = csv_options(dialect, width, line_end, reading.null_string, header=header.present)
                return replace(grid, options=options, empty_rows=blank_lines, explain=explain)

        self.run.progress(f"Tidying {self.name}")
        copy = new_path()
        empty_rows = tidier.write(self._text(encoding), copy)
        options = csv_options(dialect, width, "\n", reading.null_string, header=True)
        return replace(grid, paths=(copy,), options=options, empty_rows=empty_rows)

    def _text(self, encoding: str) -> Iterator[str]:
        return decoding.decoded(self.path, encoding, self.name)

    def _head(self, encoding: str) -> tuple[str, bool]:
        """Enough of the text to hold a few rows, and whether that is all of it."""
        if self.path.stat().st_size <= _HEAD_BYTES:
            return "".join(self._text(encoding)), True
        head = ""
        for text in self._text(encoding):
            head += text
            lines = head.count("\n") + head.count("\r")
            if not lines and len(head) > MAX_ROW_BYTES:
                raise row_too_long(self.name, 1)
            if lines > 8 + 2 * (self.reading.header_row or 0) or len(head) > 2 * MAX_ROW_BYTES:
                return head, False
        return head, True

    def _blank_lines_if_clean(self, dialect: Dialect, line_end: str, width: int) -> int | None:
        """None if the file has mixed line ends, empty rows or bad bytes. Else the blank lines at its end.

        It searches raw bytes, at a small part of the cost of parsing them.
        """
        filler = re.escape(f" \t{dialect.delimiter}{dialect.quote}".encode())
        crlf = line_end == "\r\n"
        odd = re.compile(rb"\n(?:(?<!\r\n)|[%b]*+\r\n)" % filler if crlf else rb"\n[%b]*+\n" % filler)
        end, quote = line_end.encode(), dialect.quote.encode()

        def is_odd(lines: bytes) -> bool:
            stray_return = lines.count(b"\r") != lines.count(b"\n") if crlf else b"\r" in lines
            return stray_return or bool(odd.search(end + lines))

        blank_lines = 0
        with self.path.open("rb") as stream:
            while lines := _whole_rows(stream, quote):
                self.run.raise_if_cancelled()
                if not _is_utf8(lines) or len(lines) >= MAX_ROW_BYTES:
                    return None
                if not stream.peek(1):
                    body = lines.rstrip(b"\r\n")
                    blank_lines, rest = divmod(len(lines) - len(body), len(end))
                    if rest or lines != body + end * blank_lines:
                        return None
                    lines, blank_lines = body + end, max(blank_lines - 1, 0)
                if is_odd(lines) and (not quote or is_odd(_outside_quotes(lines, quote))):
                    return None
        # With one field, DuckDB takes a blank line for a row.
        return None if blank_lines and (width == 1 or self.reading.keep_empty_rows) else blank_lines


def _whole_rows(stream: BinaryIO, quote: bytes) -> bytes:
    """The next lines, up to one that seems to end outside quotes."""
    lines = stream.read(decoding.CHUNK_BYTES) + stream.readline(MAX_ROW_BYTES)
    if quote and quote in lines and lines.count(quote) % 2:
        # The quote may as well be a stray one, as in 5" nail. Then the search merely errs towards tidying.
        more = [stream.readline(MAX_ROW_BYTES)]
        while more[-1] and more[-1].count(quote) % 2 == 0 and len(more) < 100:
            more.append(stream.readline(MAX_ROW_BYTES))
        lines += b"".join(more)
    return lines


def _outside_quotes(lines: bytes, quote: bytes) -> bytes:
    """The lines with a letter in place of each quoted value. Unchanged if a quote is not at a cell's edge."""
    outside = lines.replace(quote * 2, b"").split(quote)[0::2]
    joined = quote.join(outside)
    stray = re.search(rb"%b(?:(?<=[\w\\].)|\w)" % re.escape(quote), joined) or lines.count(quote) % 2
    return lines if stray else joined.replace(quote, b"q")


def _is_utf8(lines: bytes) -> bool:
    try:
        return lines.isascii() or bool(codecs.decode(lines))
    except UnicodeDecodeError:
        return False
