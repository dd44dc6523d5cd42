"""Selects the files to read in a directory or a zip archive, by their names."""

import re
import zipfile
from pathlib import Path

AnyPath = Path | zipfile.Path

_DATA_EXTENSIONS = "csv|tsv|txt|dat|xls[xmb]?|ods|parquet|jsonl?|ndjson|inter|item|user|sqlite3?|db"
_DATA_FILE_NAME = re.compile(rf".*\.({_DATA_EXTENSIONS})(\.(gz|bz2|xz))?|u\.data")
_IGNORED_NAME = re.compile(r"[.~_]|readme|licen[sc]e|thumbs\.db$|desktop\.ini$", re.IGNORECASE)
# Files that MovieLens and Letterboxd distribute with their ratings.
_AUXILIARY_FILE_NAME = re.compile(
    r"(genome-\w+|checksums|tags|diary|reviews|watched|watchlist|profile|comments)\.\w+"
)
_MAX_PROBE_LINE_BYTES = 1000


def is_ignored_name(name: str) -> bool:
    """Whether `name` is that of a hidden file, operating-system metadata, a README or a license."""
    return bool(_IGNORED_NAME.match(name))


def list_data_files(directory: AnyPath) -> list[AnyPath]:
    """Return the files in `directory` that have a supported extension, sorted by name."""
    files = (
        path
        for path in directory.iterdir()
        if path.is_file()
        and not is_ignored_name(path.name)
        and _DATA_FILE_NAME.fullmatch(path.name.lower())
    )
    return sorted(files, key=lambda path: path.name)


def _is_letterboxd_history(file: AnyPath) -> bool:
    """Whether `file` is Letterboxd's diary or list of watched movies, with at least one row."""
    if file.name not in ("watched.csv", "diary.csv"):
        return False
    with file.open("rb") as stream:
        header = stream.readline(_MAX_PROBE_LINE_BYTES)
        first_row = stream.readline(_MAX_PROBE_LINE_BYTES)
    return b"Letterboxd URI" in header and bool(first_row.strip())


def exclude_auxiliary_files(files: list[AnyPath]) -> list[AnyPath]:
    """If a file is named "ratings", drop the tags, reviews and similar files beside it."""
    if not any(file.name.lower().startswith("ratings.") for file in files):
        return files
    return [
        file
        for file in files
        if not _AUXILIARY_FILE_NAME.fullmatch(file.name.lower()) or _is_letterboxd_history(file)
    ]
