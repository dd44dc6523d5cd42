"""Reading JSON Lines into a table of text."""

import gzip
import zipfile

import pytest

from pgrec import InputError
from pgrec.loading.options import Options
from pgrec.loading.readers import json_lines
from pgrec.loading.readers.sources import SourceReader

pytestmark = pytest.mark.once

CONTENT = b'{"user":"Ada","rating":5}\n{"user":"Bo","rating":3.5}\n'
EXPECTED_ROWS = [(0, ["user", "rating"]), (1, ["Ada", "5"]), (2, ["Bo", "3.5"])]


def read_rows(path):
    (table,) = SourceReader(Options(), dict, path.parent, {}).read_tables(path)
    return table.head


def read_content(directory, content):
    path = directory / "ratings.jsonl"
    path.write_bytes(content)
    return read_rows(path)


@pytest.mark.parametrize(
    "content",
    [
        CONTENT,
        CONTENT.rstrip(),
        CONTENT.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + CONTENT,
        gzip.compress(CONTENT, mtime=0),
    ],
    ids=["plain", "no final newline", "crlf", "bom", "gzip"],
)
def test_read_tables_json_lines_returns_fields_as_headers(tmp_path, content):
    assert read_content(tmp_path, content) == EXPECTED_ROWS


def test_read_tables_nested_and_late_fields_become_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(json_lines, "CHUNK_BYTES", 1)
    content = b'{"movie":{"title":"Heat"}}\n\n{"rating":4,"movie":{"title":"Up"}}\n{"movie":null}\n'
    assert read_content(tmp_path, content) == [
        (0, ["movie.title", "rating"]),
        (1, ["Heat", ""]),
        (3, ["Up", "4"]),
    ]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (CONTENT + b'\n{"user":"Cy",}\n', "line 4: invalid JSON Lines"),
        (CONTENT + b'{"user":"Cy', "line 3: invalid JSON Lines"),
        (CONTENT + b'{"rating":"N/A"}\n', "line 3: .*rating.* from number to string"),
        (b'{"user":"Bj\xf6rn"}\n', "line 1: .*UTF-8"),
        (b'{"Bj\xf6rn":4}\n', "line 1: .*UTF-8"),
        (b'{"user":\n"Ada"}\n', "one object per line"),
        (b'{"user":12345678901234567890}\n', "line 1: .*64 bits"),
        (b'[{"user":"Ada"}]', "not JSON Lines"),
    ],
)
def test_read_tables_invalid_json_names_cause(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        read_content(tmp_path, content)


def test_read_tables_zip_with_json_metadata_reads_only_json_lines(tmp_path):
    path = tmp_path / "export.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("ratings.txt", CONTENT)
        archive.writestr("datapackage.json", '{\n  "name": "ratings"\n}\n')
    assert read_rows(path) == EXPECTED_ROWS
