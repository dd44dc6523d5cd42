"""Dispatches a source to its reader. A file's format is detected from its first bytes."""

import bz2
import gzip
import json
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, TYPE_CHECKING, Any

from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.scale import Scale, parse_scale
from pgrec.export import MANIFEST_FILE_NAME
from pgrec.loading.options import Options
from pgrec.loading.readers import database, dataframe, delimited, json_lines, workbook
from pgrec.loading.readers.directory import (
    AnyPath,
    exclude_auxiliary_files,
    is_ignored_name,
    list_data_files,
)
from pgrec.loading.readers.table import Table

if TYPE_CHECKING:
    import pandas as pd

type Source = str | PathLike[str] | pd.DataFrame

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_ARCHIVE_FILES = 10_000
_COPY_BUFFER_BYTES = 4 * 2**20

_SIGNATURE_LENGTH = 16
_SQLITE_SIGNATURE = b"SQLite format 3"
_ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_PARQUET_SIGNATURE = b"PAR1"
_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_DECOMPRESSION_ERRORS = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
)
_ZIP_ENCRYPTION_FLAG = 1
_WORKBOOK_MEMBER = re.compile(r"xl/workbook\.\w+|content\.xml")
_WORKBOOK_NAME_ENDINGS = ("x", "m", "b", "s")  # of xlsx, xlsm, xlsb and ods


def _read_signature(path: AnyPath) -> bytes:
    with path.open("rb") as file:
        return file.read(_SIGNATURE_LENGTH)


def _is_json_document(path: AnyPath) -> bool:
    """Whether a file is a manifest or other JSON metadata, rather than a table in JSON Lines."""
    if not path.name.lower().endswith(".json"):
        return False
    return path.name == MANIFEST_FILE_NAME or not json_lines.SIGNATURE.match(_read_signature(path))


class SourceReader:
    """Opens the sources of one load attempt as tables."""

    def __init__(
        self,
        options: Options,
        select_columns: database.ColumnSelector,
        temporary_directory: Path,
        pipe_copies: dict[Path, Path],
    ) -> None:
        """Decompressed files and copies of databases go into `temporary_directory`.

        A pipe can be read only once. `pipe_copies` maps each to its copy, and the attempts of one
        load share it.
        """
        self._options = options
        self._select_columns = select_columns
        self._temporary_directory = temporary_directory
        self._pipe_copies = pipe_copies
        self.notes: list[str] = []
        """Messages for the load report."""
        self.exported_scale: Scale | None = None
        """The scale in the manifest of a pgrec export, if a source is one."""
        self.exported_id_ranges: dict[str, str] | None = None
        """That manifest's `given_ids`: the ranges of non-generated ids, by entity kind."""

    def read_tables(self, source: Source) -> list[Table]:
        """Return the tables of a DataFrame, a database URL, a directory, a file or a pipe."""
        if not isinstance(source, str | PathLike):
            if not hasattr(source, "iloc") or source.ndim != 2:
                raise validation.make_type_error("A source", "a path, a URL or a DataFrame", source)
            return [dataframe.convert_dataframe(source)]
        name = fspath(source)
        if re.match(r"[\w+]+://", name):
            return self._read_database(name)
        path = validation.validate_path("A source", name).expanduser()
        if not (name and path.exists()):
            raise InputError(f'There is no file or directory "{name}".')
        try:
            return self._read_path(name, path)
        except _DECOMPRESSION_ERRORS as error:
            raise InputError(f"{name} cannot be unpacked ({error}). Download it again.") from None

    def _read_path(self, name: str, path: Path) -> list[Table]:
        if path.is_dir():
            return self._read_directory(name, path)
        if not path.is_file() and path not in self._pipe_copies:
            self._pipe_copies[path] = self._copy_to_temporary_file(name, path.open("rb"))
        return self._read_file(name, self._pipe_copies.get(path, path))

    def _make_subdirectory(self) -> Path:
        return Path(mkdtemp(dir=self._temporary_directory))

    def _copy_to_temporary_file(self, name: str, stream: IO[bytes]) -> Path:
        path = self._make_subdirectory() / "copy"
        with stream, path.open("wb") as file:
            while data := stream.read(_COPY_BUFFER_BYTES):
                file.write(data)
                if file.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{name} exceeds the limit of {MAX_UNPACKED_BYTES // 2**30} GB unpacked."
                    )
        return path

    def _read_database(self, url: str) -> list[Table]:
        csv_files = database.copy_tables(
            url,
            self._options.query,
            self._select_columns,
            self._make_subdirectory(),
            keep_types=bool(self._options.attribute_column),
        )
        self.notes.append("This is a one-off copy. Later changes in that database do not follow.")
        tables = []
        for name, path, text_column_indexes in csv_files:
            table = delimited.read_delimited(name, path, "utf-8", ",")
            table.text_column_indexes = text_column_indexes
            tables.append(table)
        return tables

    def _read_workbook(self, name: str, path: Path) -> list[Table]:
        return workbook.read_workbook(name, path, self._options.sheet, self.notes)

    def _read_zip(self, name: str, path: Path) -> list[Table]:
        """Read a zip as a workbook if it has a workbook's members, and otherwise as a directory."""
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            unpacked_bytes = sum(member.file_size for member in members)
            if any(map(_WORKBOOK_MEMBER.fullmatch, archive.namelist())):
                if unpacked_bytes > workbook.MAX_UNPACKED_BYTES:
                    raise workbook.make_size_error(name)
                return self._read_workbook(name, path)
            is_too_large = len(members) > MAX_ARCHIVE_FILES or unpacked_bytes > MAX_UNPACKED_BYTES
            if is_too_large or any(member.flag_bits & _ZIP_ENCRYPTION_FLAG for member in members):
                raise InputError(
                    f"{name} has a password, or exceeds the limit for a zip: "
                    f"{MAX_UNPACKED_BYTES // 2**30} GB unpacked and {MAX_ARCHIVE_FILES:,} files. "
                    "Unpack it and load the directory."
                )
            return self._read_directory(name, zipfile.Path(archive))

    def _read_manifest(self, name: str, manifest_path: AnyPath) -> None:
        try:
            manifest = json.loads(manifest_path.read_bytes())
            self.exported_scale = parse_scale(manifest["scale"])
            self.exported_id_ranges = manifest.get("given_ids", {})
        except ValueError, LookupError, TypeError:
            raise InputError(f"{name}/{MANIFEST_FILE_NAME} is damaged. Export again.") from None

    def _read_directory(self, name: str, directory: AnyPath) -> list[Table]:
        """Read the data files in `directory` or, if it has none, in its only subdirectory."""
        entries = [path for path in directory.iterdir() if not is_ignored_name(path.name)]
        if files := [path for path in list_data_files(directory) if not _is_json_document(path)]:
            files = exclude_auxiliary_files(files)
            self._report_unread_entries(entries, files)
            return self._read_directory_files(name, directory, files)
        subdirectories = [path for path in entries if path.is_dir()]
        if len(subdirectories) != 1:
            raise InputError(
                f"{name} holds no CSV or other text table, JSON Lines, workbook, Parquet or "
                "SQLite file."
            )
        return self._read_directory(name, subdirectories[0])

    def _report_unread_entries(self, entries: list[AnyPath], files: list[AnyPath]) -> None:
        read_names = {MANIFEST_FILE_NAME, *(file.name for file in files)}
        if unread_names := {path.name for path in entries} - read_names:
            self.notes.append(f"Not read: {', '.join(sorted(unread_names))}.")

    def _read_directory_files(
        self, name: str, directory: AnyPath, files: list[AnyPath]
    ) -> list[Table]:
        is_export = (directory / MANIFEST_FILE_NAME).exists()
        if is_export:
            self._read_manifest(name, directory / MANIFEST_FILE_NAME)
        tables = []
        for file in files:
            if isinstance(file, Path):
                path = file
            else:
                path = self._copy_to_temporary_file(name, file.open("rb"))
            file_name = f"{name.rstrip('/')}/{file.name}"
            tables += self._read_file(file_name, path, is_export=is_export, is_nested=True)
        return tables

    def _decompress_file(self, name: str, path: Path) -> Path | None:
        """Return a decompressed copy of a gzip, bzip2 or xz file, and None for any other."""
        file_signature = _read_signature(path)
        for signature, open_compressed in _DECOMPRESSORS.items():
            if file_signature.startswith(signature):
                return self._copy_to_temporary_file(name, open_compressed(path))
        return None

    def _read_file(
        self, name: str, path: Path, *, is_export: bool = False, is_nested: bool = False
    ) -> list[Table]:
        """Read one file, after at most one decompression.

        `is_nested` marks a member of a directory or an archive. A nested zip is opened only if its
        name could be a workbook's.
        """
        if decompressed_path := self._decompress_file(name, path):
            path = decompressed_path
            is_nested = True
        signature = _read_signature(path)
        if signature.startswith(_SQLITE_SIGNATURE):
            return self._read_database(f"sqlite:///{path.absolute()}")
        if self._options.query:
            raise InputError("--query reads from a database. Give its URL as SOURCE.")
        may_open_zip = not is_nested or name.endswith(_WORKBOOK_NAME_ENDINGS)
        if signature.startswith(_ZIP_SIGNATURES) and may_open_zip:
            return self._read_zip(name, path)
        if signature.startswith(_XLS_SIGNATURE):
            return self._read_workbook(name, path)
        if signature.startswith(_PARQUET_SIGNATURE):
            return [dataframe.read_parquet(name, path)]
        if json_lines.SIGNATURE.match(signature):
            return [json_lines.read_json_lines(name, path, self._options.attribute_column)]
        known_separator = "," if is_export else None
        table = delimited.read_delimited(name, path, self._options.encoding, known_separator)
        table.is_export = is_export
        return [table]
