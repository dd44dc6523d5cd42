"""A streaming reader for delimited text, with detection of its encoding and separator."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgrec.common.errors import InputError
from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.readers.table import MAX_CELL_LENGTH, Block, Row, Table, build_block

SEPARATORS = ("::", "\t", ";", ",", "|")
# With more candidates, chardet misdetects Windows-1252 files.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
ENCODING_SAMPLE_BYTES = 8 * 2**20
# The next three are in characters.
FIRST_CHUNK_SIZE = 2**16
CHUNK_SIZE = 4 * 2**20
MAX_LINE_LENGTH = 4 * 2**20
_UNIT_SEPARATOR = "\x1f"  # replaces "::", because the parsers take a one-character delimiter

# A pattern for the start of a file, and the rest of the error message that follows its name.
_UNSUPPORTED_FORMATS = {
    r"\A<(!doctype|html|\?xml|table|head|body|meta)\b": "is a web page. Export the data as CSV",
    r"(?m:^\s*(create (table|database)|insert into|drop table)\b)": (
        "is a SQL script. Run it in a database, then load that database's URL"
    ),
    r"\A\s*(\[\s*\{|\{\s*\")": (
        "is JSON, but not JSON Lines in UTF-8. Save it with one object per line, as "
        "`jq -c '.[]'` does for an array, or save CSV"
    ),
    r"\A%pdf-|\0": (
        "is in no format that pgrec reads: text, JSON Lines, a workbook, Parquet or SQLite, plain "
        "or in a zip or gzip. Unpack it, or save the data as CSV"
    ),
}


def _reject_unsupported_format(name: str, text: str) -> None:
    """Raise InputError if `text` is the start of HTML, SQL, JSON, PDF or binary data."""
    for pattern, message in _UNSUPPORTED_FORMATS.items():
        if re.search(pattern, text.strip(), re.IGNORECASE):
            raise InputError(f"{name} {message}.")


def _score_separator(text: str, separator: str) -> tuple[int, int]:
    """Return a weighted count of the rows that share one width, and that width as a tie-breaker.

    A row of three or more cells counts twice as much as a row of two.
    """
    lines = io.StringIO(text.replace("::", _UNIT_SEPARATOR), newline="")
    delimiter = separator.replace("::", _UNIT_SEPARATOR)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    row_counts = Counter(len(row) for row in rows if len(row) > 1)
    scores = ((row_count * min(width - 1, 2), width) for width, row_count in row_counts.items())
    return max(scores, default=(0, 0))


def detect_separator(text: str) -> str:
    """Return the separator that splits the most lines into the same width, or else a space."""
    scores = {separator: _score_separator(text, separator) for separator in SEPARATORS}
    best_separator = max(SEPARATORS, key=scores.__getitem__)
    weighted_row_count, _ = scores[best_separator]
    return best_separator if weighted_row_count else " "


def _detect_encoding(name: str, sample: bytes) -> str:
    detected = chardet.detect(sample, include_encodings=ENCODINGS, max_bytes=ENCODING_SAMPLE_BYTES)
    if encoding := detected["encoding"]:
        return encoding
    _reject_unsupported_format(name, sample[:FIRST_CHUNK_SIZE].decode("latin-1"))
    raise Refusal(
        f"{name} is not in UTF-8, UTF-16 or Windows-1252, or contains control characters. Specify "
        "its encoding with --encoding, such as cp1251.",
        make_interpretation("it is UTF-8", encoding="utf-8"),
    )


def _get_codec(encoding: str) -> str:
    """Return the codec that reads `encoding`. ASCII and UTF-8 use one that skips a BOM."""
    codec = codecs.lookup(encoding).name
    return "utf-8-sig" if codec in ("ascii", "utf-8") else codec


def _count_lines(text: str) -> int:
    line_count = text.count("\n")
    if "\r" in text:
        line_count += text.count("\r") - text.count("\r\n")
    if text[-1] not in "\r\n":
        line_count += 1
    return line_count


def _parse_with_arrow(
    text: str, separator: str, width: int, line_count: int
) -> list[pa.Array] | None:
    """Return the columns if every line is one row of `width` cells, and otherwise None.

    Arrow is 20 times faster than the csv module, but reads only such regular text.
    """
    if text.count('"') % 2 or f'{separator} "' in text or separator == " ":
        return None
    column_names = [str(index) for index in range(width)]
    quote_char = False if separator == _UNIT_SEPARATOR else '"'
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=column_names, block_size=CHUNK_SIZE // 4),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quote_char),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(column_names, pa.string())),
        )
        columns = [column.combine_chunks() for column in table.columns]
    except pa.ArrowInvalid:
        return None
    if len(table) != line_count:
        return None
    if any(pc.max(pc.binary_length(column)).as_py() > MAX_CELL_LENGTH for column in columns):
        return None
    return columns


def _describe_csv_error(error: csv.Error) -> str:
    if "larger" in str(error):
        return f"a cell has more than {MAX_CELL_LENGTH:,} characters, or a quote is not closed"
    return 'a quote is not closed at the end of its cell. In a cell, write " as ""'


class _BlockReader:
    """One pass over an open text file."""

    def __init__(self, name: str, file: IO[str], separator: str, is_strict_csv: bool) -> None:
        self._name = name
        self._file = file
        self._separator = separator.replace("::", _UNIT_SEPARATOR)
        self._is_strict_csv = is_strict_csv
        self.lines_read = 0

    def _read_lines(self, min_size: int = 0) -> str:
        """Read `min_size` characters and the rest of the last line."""
        text = self._file.read(min_size)
        line_end = self._file.readline(MAX_LINE_LENGTH)
        if len(line_end) == MAX_LINE_LENGTH:
            raise InputError(f"{self._name} has a line of over {MAX_LINE_LENGTH:,} characters.")
        text += line_end
        if "\0" in text:
            _reject_unsupported_format(self._name, "\0")
        if self._separator == _UNIT_SEPARATOR:
            return text.replace("::", _UNIT_SEPARATOR)
        return text

    def _parse_rows(self, text: str, line_count: int) -> list[Row]:
        """Parse ragged rows and multi-line cells. The last cell may continue past `text`."""
        if not self._is_strict_csv and self._separator != " ":
            # The csv module rejects spaces after a closing quote.
            text = re.sub(rf'"[ \xa0]+(?=[{self._separator}\r\n]|\Z)', '"', text)
        reader = csv.reader(
            chain(io.StringIO(text, newline=""), iter(self._read_lines, "")),
            delimiter=self._separator,
            quoting=csv.QUOTE_NONE if self._separator == _UNIT_SEPARATOR else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        rows = []
        while reader.line_num < line_count:
            line = self.lines_read + reader.line_num + 1
            try:
                cells = next(reader)
                if max(map(len, cells), default=0) > MAX_CELL_LENGTH:
                    raise csv.Error("field larger than the limit")
            except csv.Error as error:
                cause = _describe_csv_error(error)
                raise InputError(f"{self._name}, line {line}: {cause}.") from None
            rows.append(Row(line, cells))
        self.lines_read += reader.line_num
        return rows

    def iter_blocks(self, get_fraction: Callable[[], float]) -> Iterator[Block]:
        width = 0  # unknown until the csv module has parsed the first chunk
        while text := self._read_lines(CHUNK_SIZE if width else FIRST_CHUNK_SIZE):
            line_count = _count_lines(text)
            if width and (columns := _parse_with_arrow(text, self._separator, width, line_count)):
                lines = np.arange(line_count) + self.lines_read + 1
                self.lines_read += line_count
                yield Block(lines, columns, get_fraction())
            else:
                block = build_block(self._parse_rows(text, line_count), self._name, get_fraction())
                width = len(block.columns)
                yield block


def read_delimited(
    name: str, path: Path, encoding: str | None, known_separator: str | None = None
) -> Table:
    """Open the text file at `path`. An `encoding` of None is detected.

    Pass `known_separator` for a file that pgrec wrote, which is then parsed as strict CSV.
    """
    with path.open("rb") as file:
        sample = file.read(ENCODING_SAMPLE_BYTES)
    encoding = encoding or _detect_encoding(name, sample)
    codec = _get_codec(encoding)
    first_chunk = sample.decode(codec, "replace")[:FIRST_CHUNK_SIZE]
    _reject_unsupported_format(name, first_chunk)
    separator = known_separator or detect_separator(first_chunk)
    file_size = path.stat().st_size

    def iter_blocks() -> Iterator[Block]:
        with path.open("rb") as file, io.TextIOWrapper(file, codec, newline="") as text_file:
            reader = _BlockReader(name, text_file, separator, is_strict_csv=bool(known_separator))
            try:
                yield from reader.iter_blocks(lambda: file.tell() / file_size)
            except UnicodeError:
                raise Refusal(
                    f"{name} is not valid {encoding} after line {reader.lines_read:,}. Save it as "
                    "UTF-8, or specify its encoding with --encoding.",
                    make_interpretation("it is in Windows-1252", encoding="cp1252"),
                ) from None

    return Table(
        name,
        iter_blocks,
        encoding=None if codec == "utf-8-sig" else encoding,
        has_decimal_commas=separator == ";",
    )
