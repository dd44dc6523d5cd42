"""Building and running one call of a public SQL function, from `queries/client/requests`."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import cache
from typing import Any, NamedTuple

import psycopg

from pgrec.common import resources
from pgrec.common.errors import translate_errors
from pgrec.common.validation import (
    validate_bool,
    validate_int,
    validate_list,
    validate_str,
    validate_time,
)
from pgrec.database.session import Session

STREAM_CHUNK_ROWS = 2000


class _Parameter(NamedTuple):
    sql_type: str
    validate: Callable[[str, Any], Any]


# Every parameter of the SQL functions that the client passes.
_PARAMETERS = {
    "user_id": _Parameter("bigint", validate_int),
    "user_ids": _Parameter("bigint[]", validate_list),
    "movie_id": _Parameter("bigint", validate_int),
    "movie_ids": _Parameter("bigint[]", validate_list),
    "n": _Parameter("bigint", validate_int),
    "model": _Parameter("text", validate_str),
    "horizon": _Parameter("text", validate_str),
    "query": _Parameter("text", validate_str),
    "likes": _Parameter("bigint[]", validate_list),
    "genres": _Parameter("text[]", validate_list),
    "min_year": _Parameter("integer", validate_int),
    "max_year": _Parameter("integer", validate_int),
    "min_ratings": _Parameter("bigint", validate_int),
    "exclude": _Parameter("bigint[]", validate_list),
    "among": _Parameter("bigint[]", validate_list),
    "matching": _Parameter("jsonpath", validate_str),
    "pinned": _Parameter("bigint[]", validate_list),
    "skip": _Parameter("bigint", validate_int),
    "predict": _Parameter("boolean", validate_bool),
    "experiment": _Parameter("text", validate_str),
    "variant": _Parameter("text", validate_str),
    "variants": _Parameter("text[]", validate_list),
    "shown_at": _Parameter("timestamptz", validate_time),
}


def validate_arguments(arguments: Mapping[str, object]) -> dict[str, Any]:
    """Return the arguments with checked types. None is omitted, so that SQL's default applies.

    user_id is never omitted: None stands for an anonymous visitor.
    """
    return {
        name: _PARAMETERS[name].validate(name, value)
        for name, value in arguments.items()
        if value is not None or name == "user_id"
    }


@cache
def _build_query(query_name: str, columns: tuple[str, ...], argument_names: tuple[str, ...]) -> str:
    placeholders = (f"{name} => %s::{_PARAMETERS[name].sql_type}" for name in argument_names)
    template = resources.read_sql(f"queries/client/requests:{query_name}")
    return template.format(columns=", ".join(columns), arguments=", ".join(placeholders))


def fetch_rows(
    session: Session, query_name: str, columns: tuple[str, ...], **arguments: object
) -> list[Any]:
    """Run query_name as a prepared statement, and return tuples of columns."""
    with session.connection() as conn:
        values = validate_arguments(arguments)
        query = _build_query(query_name, columns, tuple(values))
        cursor = session.cursor_cache.get_cursor(conn)
        return cursor.execute(query, list(values.values()), prepare=True).fetchall()


def stream_rows(
    session: Session, query_name: str, columns: tuple[str, ...], **arguments: object
) -> Generator[Any]:
    """Validate the arguments now, and return a generator that runs query_name on first use.

    The generator opens its own connection, so that session stays usable inside the caller's loop.
    """
    values = validate_arguments(arguments)
    query = _build_query(query_name, columns, tuple(values))

    def generate_rows() -> Generator[Any]:
        chunk_rows = STREAM_CHUNK_ROWS if psycopg.capabilities.has_stream_chunked() else 1
        with translate_errors(), closing(session.target.connect()) as conn:
            cursor = conn.cursor(binary=True)
            yield from cursor.stream(query, list(values.values()), size=chunk_rows)

    return generate_rows()
