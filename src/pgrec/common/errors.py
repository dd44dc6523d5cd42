"""Every error that pgrec raises on purpose. Its message names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

SERIALIZATION_FAILURE = "40001"
INSUFFICIENT_PRIVILEGE = "42501"
_NOT_FOUND_SQLSTATES = ("RC001", "RC002", "RC003")
# pgrec's own class, data exceptions, and constraint violations.
_INPUT_ERROR_CLASSES = ("RC", "22", "23")


class PgrecError(Exception):
    """The base class. `sqlstate` is set where the database raised the error."""

    sqlstate: str | None = None


class InputError(PgrecError, ValueError):
    """A file, an argument or a setting cannot be used. Nothing was stored."""


class UnknownKeywordError(InputError, TypeError):
    """A method was given an option that it does not have."""


class NotFoundError(PgrecError, LookupError):
    """There is no such user, movie or model."""


class AmbiguousError(PgrecError, LookupError):
    """A name matches several users or movies."""


class SchemaError(PgrecError):
    """pgrec is absent from the database, or is there in another version."""


class ServerError(PgrecError):
    """The server cannot be started or reached, or it refused the work."""


def _translate_error(error: psycopg.Error) -> PgrecError:
    sqlstate = error.sqlstate or ""
    message = error.diag.message_primary or " ".join(str(error).split())
    hint = error.diag.message_hint or ""
    if sqlstate in _NOT_FOUND_SQLSTATES:
        return NotFoundError(f"{message} {hint}".strip())
    if sqlstate[:2] in _INPUT_ERROR_CLASSES or isinstance(error, psycopg.DataError):
        return InputError(f"{message} {hint}".strip())
    if isinstance(error, psycopg.ProgrammingError) and "jsonpath" in message:
        return InputError(
            f"matching is not a valid predicate: {message}. Write one such as "
            '$.runtime < 100 && $.language == "fr".'
        )
    if sqlstate == SERIALIZATION_FAILURE:
        return ServerError(f"{message}. {hint or 'Nothing was stored.'}")
    if sqlstate == INSUFFICIENT_PRIVILEGE:
        return ServerError(
            f"{message}. Writing takes the role that installed pgrec; "
            "for reading, that role can run `pgrec grant ROLE`."
        )
    # A client-side error has no SQLSTATE, and 57Pxx means that the server is shutting down.
    is_connection_error = not sqlstate or sqlstate.startswith("57P")
    if isinstance(error, psycopg.OperationalError) and is_connection_error:
        return ServerError(f"The connection to the database was lost: {message.rstrip('.')}.")
    return ServerError(f"The database refused: {message}. {error.diag.message_detail or hint}")


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert psycopg's errors to pgrec's."""
    try:
        yield
    except psycopg.Error as error:
        translated_error = _translate_error(error)
        translated_error.sqlstate = error.sqlstate
        raise translated_error from error
    except UnicodeEncodeError as error:
        raise InputError(f"{error.object!a} is not valid text.") from None
