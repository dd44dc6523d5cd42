"""Resolving a name, title or id to one user or one movie."""

import operator
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import psycopg

from pgrec.common import validation
from pgrec.common.errors import AmbiguousError, NotFoundError
from pgrec.common.movie_resolution import (
    Match,
    MatchKind,
    MovieDescription,
    MovieIndex,
    describe_merged_movie,
    parse_imdb_id,
)
from pgrec.common.names import (
    list_spellings,
    make_name_key,
    make_title_key,
    split_year,
)
from pgrec.common.rows import Movie, User
from pgrec.common.text import (
    compute_digest,
    make_email_key,
    normalize_text,
    parse_id,
    split_email_address,
)
from pgrec.database.connection import Connection, execute_query, fetch_row, is_in_transaction

Reference = int | str
"""An int is an id. A str is an id, a key or a name. "id:300" is only an id, "key:300" a key."""

_MatchFilter = Callable[[Match[Movie], str], bool]

MAX_LISTED_MATCHES = 20
MAX_SUGGESTIONS = 3
MIN_SUGGESTION_SIMILARITY = 0.7


class ParsedReference(NamedTuple):
    """Each thing that a reference could be. The others are None."""

    id: int | None = None
    name: str | None = None
    external_id: str | None = None


def _parse_reference(reference: Reference, kind: str) -> ParsedReference:
    if not isinstance(reference, str):
        try:
            reference = f"id:{operator.index(reference)}"
        except TypeError:
            raise validation.make_type_error(f"A {kind}", "an id or a name", reference) from None
    text = reference.strip()
    prefix, colon, suffix = text.partition(":")
    if colon and prefix.lower() == "key":
        return ParsedReference(external_id=suffix)
    if colon and prefix.lower() == "id":
        entity_id = parse_id(suffix.strip())
        return ParsedReference(name=text) if entity_id is None else ParsedReference(id=entity_id)
    return ParsedReference(parse_id(text), name=text, external_id=text)


def is_id(reference: Reference) -> bool:
    return _parse_reference(reference, "user").id is not None


def lock_names(conn: Connection) -> None:
    """Block others from creating a user or a movie by name, until this transaction ends."""
    execute_query(conn, "queries/client/lookup:lock_names")


def _fetch_users(conn: Connection, query_name: str, **parameters: object) -> list[User]:
    rows = execute_query(conn, f"queries/client/lookup:{query_name}", parameters)
    return [User(*row) for row in rows]


def _fetch_movies(conn: Connection, query_name: str, **parameters: object) -> list[Movie]:
    rows = execute_query(conn, f"queries/client/lookup:{query_name}", parameters)
    return [Movie(*row) for row in rows]


def _require_single_match[Row: (User, Movie)](
    matches: Sequence[Row],
    list_suggestions: Callable[[], Iterable[str]],
    reference: Reference,
    kind: str,
) -> Row:
    if len(matches) == 1:
        return matches[0]
    if matches:
        listed_matches = sorted(matches)[:MAX_LISTED_MATCHES]
        choices = "".join(f"\n  id:{match[0]}  {match.label}" for match in listed_matches)
        raise AmbiguousError(f'"{reference}" fits {len(matches)} {kind}s. Give one id:{choices}')
    message = f'There is no {kind} "{reference}".'
    if suggestions := " or ".join(f'"{label}"' for label in list_suggestions()):
        message += f" Did you mean {suggestions}?"
    raise NotFoundError(message)


def _suggest_names(name: str, users: Sequence[User]) -> list[str]:
    """Return the shortest names that contain this one or, if there are none, similar ones."""
    typed_key = make_name_key(name)
    names_by_key = {make_name_key(user.name): user.name for user in users if user.name}
    containing_keys = sorted(
        (key for key in names_by_key if typed_key and typed_key in key), key=len
    )
    keys = containing_keys[:MAX_SUGGESTIONS] or get_close_matches(
        typed_key, names_by_key, MAX_SUGGESTIONS, cutoff=MIN_SUGGESTION_SIMILARITY
    )
    return [names_by_key[key] for key in keys]


def _match_users(conn: Connection, reference: ParsedReference) -> tuple[list[User], list[User]]:
    """Return the matching users, and all named users if those had to be read."""
    name_key = make_name_key(reference.name or "")
    parameters = {
        "id": reference.id,
        "names": list_spellings(name_key) if reference.name else [],
        "key": reference.external_id,
        # `load` hashes the normalized address, and `follow` hashes the whole key as it is.
        "email_key": make_email_key(reference.external_id or ""),
        "exact_email_key": f"email:{compute_digest(reference.external_id or '')}",
    }
    try:
        matches = _fetch_users(conn, "find_users", **parameters)
    except psycopg.errors.InsufficientPrivilege:
        if is_in_transaction(conn):
            raise
        # A role with serving access cannot read the table users.
        return _fetch_users(conn, "find_users_without_names", **parameters), []
    # The database's lower() may handle only ASCII, so other names are compared here.
    if not reference.name or (matches and name_key.isascii()):
        return matches, []
    named_users = _fetch_users(conn, "list_named_users")
    name_matches = [user for user in named_users if make_name_key(user.name or "") == name_key]
    return list({*matches, *name_matches}), named_users


def find_user(conn: Connection, reference: Reference, *, add: bool = False) -> User:
    """Return the one user that reference identifies. `add` creates one for an unknown name."""
    parsed = _parse_reference(reference, "user")
    name = normalize_text(parsed.name or "")
    matches, named_users = _match_users(conn, parsed)
    if add and name and not matches:
        lock_names(conn)
        matches, _ = _match_users(conn, parsed)
        if not matches:
            stored_name, email_key = split_email_address(name)
            values = [stored_name or None, email_key]
            return User(*fetch_row(conn, "queries/client/lookup:insert_user", values))
    return _require_single_match(
        matches, lambda: _suggest_names(name, named_users), reference, "user"
    )


def _index_movies(conn: Connection, query_name: str, **parameters: object) -> MovieIndex[Movie]:
    """Index the rows of a query, each under its own description and those merged into it."""
    described_movies = []
    for row in execute_query(conn, f"queries/client/lookup:{query_name}", parameters):
        movie_id, title, year, imdb_id, merged_movies = row
        movie = Movie(movie_id, title, year)
        descriptions = [MovieDescription(title, year, imdb_id)]
        if year is None and (split_title := split_year(title))[1]:
            descriptions.append(MovieDescription(*split_title))  # as stored through SQL
        descriptions += map(describe_merged_movie, merged_movies or ())
        described_movies += [(description, movie) for description in descriptions]
    return MovieIndex(described_movies)


def _match_title(conn: Connection, text: str, allow_full_scan: bool) -> Match[Movie] | None:
    """Try the index on titles first. A full scan finds the other spellings, titles and years."""
    description = MovieDescription(*split_year(text))
    title_key = make_title_key(description.title or "")
    spellings = {*list_spellings(title_key), *list_spellings(make_title_key(text))}
    match = _index_movies(conn, "find_movies", titles=list(spellings)).match_exact_title(
        description
    )
    if allow_full_scan and not (match and title_key.isascii()):
        imdb_id = parse_imdb_id(text) if text.startswith("tt") else None
        index = _index_movies(conn, "list_movies")
        match = index.match_movie(description._replace(imdb_id=imdb_id))
    return match


def _accept_any_match(_match: Match[Movie], _text: str) -> bool:
    return True


def _is_certain_match(match: Match[Movie], _text: str) -> bool:
    return not match.kind.is_uncertain


def _is_not_spin_off(match: Match[Movie], text: str) -> bool:
    """A title that adds a subtitle to a stored one may be that of a new movie."""
    title, _ = split_year(text)
    return match.kind is not MatchKind.SUBTITLE or len(title) < len(match.rows[0].title)


def _match_movies(
    conn: Connection, reference: ParsedReference, accept_match: _MatchFilter
) -> list[Movie]:
    """Return the movies that have reference's id, key or title."""
    matches = _fetch_movies(conn, "find_movies_by_key", id=reference.id, key=reference.external_id)
    if reference.name:
        match = _match_title(conn, reference.name, allow_full_scan=not matches)
        if match and accept_match(match, reference.name):
            matches += match.rows
    return list(set(matches))


def _is_single_match_without_year(matches: list[Movie]) -> bool:
    return len(matches) == 1 and not (matches[0].release_year or split_year(matches[0].title)[1])


def search_titles(conn: Connection, text: str) -> list[tuple[Movie, str]]:
    """Return the few movies whose titles are most like text, each with its label."""
    rows = execute_query(conn, "queries/client/lookup:search_titles", [text, MAX_SUGGESTIONS])
    return [(Movie(*movie_fields), label) for *movie_fields, label in rows]


def _add_movie_or_year(conn: Connection, reference: ParsedReference) -> list[Movie]:
    """Create the movie, or set the year of the one that matches, and return the matches."""
    title, year = split_year(normalize_text(reference.name or ""))
    lock_names(conn)
    matches = _match_movies(conn, reference, _is_not_spin_off)
    if not matches:
        return _fetch_movies(conn, "insert_movie", title=title, year=year)
    if year and _is_single_match_without_year(matches):
        return _fetch_movies(conn, "set_release_year", id=matches[0].movie_id, year=year)
    return matches


def find_movie(
    conn: Connection, reference: Reference, *, add: bool = False, is_strict: bool = False
) -> Movie:
    """Return the one movie that reference identifies.

    `add` creates one for an unknown title, or gives its year to one that has none, as a load does.
    is_strict rules out a match by subtitle or by an adjacent year.
    """
    parsed = _parse_reference(reference, "movie")
    title, year = split_year(normalize_text(parsed.name or ""))
    accept_match = _is_not_spin_off if add else _accept_any_match
    matches = _match_movies(conn, parsed, _is_certain_match if is_strict else accept_match)
    if add and title and (not matches or (year and _is_single_match_without_year(matches))):
        matches = _add_movie_or_year(conn, parsed)

    def list_suggestions() -> list[str]:
        return [label for _, label in search_titles(conn, parsed.name or "")]

    return _require_single_match(matches, list_suggestions, reference, "movie")
