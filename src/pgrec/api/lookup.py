"""Resolving names, titles and keys to the ids that the SQL functions take."""

from typing import Any

from pgrec.api.filters import Filters, build_predicate, merge_genres
from pgrec.common import validation
from pgrec.common.rows import Duplicate, Movie, Rows, User
from pgrec.database import lookup, merge
from pgrec.database.connection import fetch_scalar
from pgrec.database.lookup import Reference
from pgrec.database.session import Session


class LookupMixin(Session):
    def user(self, user: Reference) -> User:
        """Find one user.

        Args:
            user: An int is an id. A str is an id, an external id, an e-mail address or a name. The
                prefix "id:" or "key:" restricts it to an id or an external id.

        Returns:
            The user's `user_id` and `name`.

        Raises:
            NotFoundError: No user matches.
            AmbiguousError: Several users match.
            InputError: user is neither an int nor a str.
        """
        with self.connection() as conn:
            return lookup.find_user(conn, user)

    def movie(self, movie: Reference) -> Movie:
        """Find one movie.

        Args:
            movie: An int is an id. A str is an id, an external id, a title or "Title (year)". The
                prefix "id:" or "key:" restricts it to an id or an external id.

        Returns:
            The movie's `movie_id`, `title` and `release_year`.

        Raises:
            NotFoundError: No movie matches.
            AmbiguousError: Several movies match.
            InputError: movie is neither an int nor a str.
        """
        with self.connection() as conn:
            return lookup.find_movie(conn, movie)

    def duplicates(self) -> Rows[Duplicate]:
        """List the movies that were added by title although a loaded catalogue seems to have them.

        Returns:
            A list of `Duplicate`, whose two ids are the arguments of `merge_movies`.

        Raises:
            ServerError: The role has only serving access.
        """
        with self.connection() as conn:
            return Rows(Duplicate, merge.find_duplicates(conn))

    def _resolve_user_id(self, user: Reference | None) -> int | None:
        """Return the id of user. An int needs no query, because the SQL functions check ids."""
        if user is None or type(user) is int:
            return user
        return self.user(user).user_id

    def _resolve_movie_id(self, movie: Reference) -> int:
        if type(movie) is int:
            return movie
        return self.movie(movie).movie_id

    def _resolve_movie_ids(self, parameter_name: str, movies: object) -> list[int | None] | None:
        """Return the ids of one movie or several. None stays None, which differs from []."""
        if movies is None:
            return None
        return [
            self.movie(movie).movie_id
            if isinstance(movie, str)
            else validation.validate_int(parameter_name, movie)
            for movie in validation.validate_list(parameter_name, movies)
        ]

    def _normalize_predicate(self, predicate: str) -> str:
        with self.connection() as conn:
            query = "queries/client/requests:normalize_predicate"
            return str(fetch_scalar(conn, query, [predicate]))

    def _resolve_filters(self, filters: Filters) -> dict[str, Any]:
        """Return filters as arguments of the SQL functions: movies as ids, and genres merged."""
        validation.validate_keywords(filters, Filters.__optional_keys__)
        if not filters:
            return {}
        arguments: dict[str, Any] = dict(filters)
        arguments["exclude"] = self._resolve_movie_ids("exclude", filters.get("exclude"))
        arguments["among"] = self._resolve_movie_ids("among", filters.get("among"))
        arguments["genres"] = merge_genres(filters) or None
        arguments["pinned"] = self._resolve_movie_ids("pinned", filters.get("pinned")) or None
        arguments["matching"] = build_predicate(filters, self._normalize_predicate)
        arguments.pop("genre", None)
        arguments.pop("attribute", None)
        return arguments
