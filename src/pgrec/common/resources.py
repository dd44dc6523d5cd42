"""The release's version, and the SQL and other files that ship beside the Python code."""

import hashlib
import re
from functools import cache
from pathlib import Path

VERSION = "0.3.0"

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_IS_WHEEL = (_PACKAGE_DIRECTORY / "sql").is_dir()
_ROOT_DIRECTORY = _PACKAGE_DIRECTORY if _IS_WHEEL else _PACKAGE_DIRECTORY.parents[1]

SQL_DIRECTORY = _ROOT_DIRECTORY / "sql"
MIGRATIONS_DIRECTORY = _ROOT_DIRECTORY / "migrations"
SURVEY_PATH = Path(__file__).with_name("survey.csv")

INSTALLED_DIRECTORIES = ("api", "citus", "follow", "install", "model")
"""The directories under sql/ whose files define or create database objects."""

_QUERY_HEADER = re.compile(r"^-- name: (\w+)\n", re.MULTILINE)
_INCLUDE_DIRECTIVE = re.compile(r"^-- include: (\S+)$", re.MULTILINE)


@cache
def _read_file(file_name: str) -> str:
    """Return sql/<file_name>.sql, with each `-- include: FILE` line replaced by that file."""
    text = (SQL_DIRECTORY / f"{file_name}.sql").read_text(encoding="utf-8")
    return _INCLUDE_DIRECTIVE.sub(lambda match: _read_file(match[1]), text)


@cache
def read_named_queries(file_name: str) -> dict[str, str]:
    """Return the queries of a file in order, each under the name in its `-- name:` line."""
    _, *names_and_queries = _QUERY_HEADER.split(_read_file(file_name))
    return {
        name: query.strip().removesuffix(";")
        for name, query in zip(names_and_queries[::2], names_and_queries[1::2], strict=True)
    }


@cache
def read_sql(name: str) -> str:
    """Return a file under sql/ by its path without the suffix, or one query by `path:name`."""
    file_name, _, query_name = name.partition(":")
    return read_named_queries(file_name)[query_name] if query_name else _read_file(file_name)


def list_scripts(section: str) -> list[str]:
    """Return the scripts of a section of sql/manifest.txt, such as `model`, in build order."""
    manifest = (SQL_DIRECTORY / "manifest.txt").read_text(encoding="utf-8")
    return [line for line in manifest.splitlines() if line.startswith(f"{section}/")]


def read_scripts(section: str) -> str:
    """Return the scripts of a section of the manifest as one text."""
    return "\n".join(map(_read_file, list_scripts(section)))


def list_api_objects(kind: str) -> list[str]:
    """Return the names of the public `types`, `functions` or `views`."""
    return [script.rpartition("/")[2] for script in list_scripts(f"api/{kind}")]


def compute_sql_checksum() -> str:
    """Return a hash that identifies the objects which this release builds in a database."""
    checksum = hashlib.sha256()
    for directory in INSTALLED_DIRECTORIES:
        for path in sorted((SQL_DIRECTORY / directory).rglob("*.sql")):
            file_name = path.relative_to(SQL_DIRECTORY).as_posix().removesuffix(".sql")
            checksum.update(_read_file(file_name).encode())
    return checksum.hexdigest()


def list_revisions() -> list[str]:
    """Return the Alembic revisions, oldest first, without the cost of importing Alembic."""
    paths = (MIGRATIONS_DIRECTORY / "versions").glob("*.py")
    return sorted(path.name.partition("_")[0] for path in paths)
