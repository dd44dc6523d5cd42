"""The client's methods that find similar movies and users, audiences and titles."""

from collections.abc import Iterable
from typing import Unpack

from pgrec.api.filters import Filters
from pgrec.api.lookup import LookupMixin
from pgrec.api.request import fetch_rows
from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import AudienceMember, FoundMovie, Rows, SimilarMovie, SimilarUser
from pgrec.database.lookup import Reference


class SearchMixin(LookupMixin):
    def similar(
        self,
        movie: Reference,
        n: int | None = None,
        *,
        user: Reference | None = None,
        **filters: Unpack[Filters],
    ) -> Rows[SimilarMovie]:
        """List a movie's nearest neighbours as of the last full refresh.

        Args:
            movie: An id, a key or a title.
            n: The maximum number of rows. Default: the setting top_n.
            user: An id, a key or a name. The movies that this user has seen or dismissed are
                omitted.
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute and skip, as in `recommend`. predict is ignored, and pinned is an error.

        Returns:
            A list of `SimilarMovie`, the most similar first.

        Raises:
            NotFoundError: A movie or the user does not exist.
            AmbiguousError: A title or the name has several matches.
            InputError: An argument is invalid.
        """
        movie_id = self._resolve_movie_id(movie)
        user_id = self._resolve_user_id(user)
        if filters.get("pinned") is not None:
            raise InputError("pinned applies to recommendations, not to similar movies.")
        filter_arguments = self._resolve_filters(filters)
        filter_arguments.pop("predict", None)  # pgrec.similar_movies has no such parameter
        rows = fetch_rows(
            self,
            "call_similar_movies",
            SimilarMovie._fields,
            movie_id=movie_id,
            n=n,
            user_id=user_id,
            **filter_arguments,
        )
        return Rows(SimilarMovie, rows)

    def similar_users(
        self, user: Reference, n: int | None = None, *, among: Iterable[Reference] | None = None
    ) -> Rows[SimilarUser]:
        """List the users whose taste is closest to a user's, of those who share a movie.

        Args:
            user: An id, a key or a name.
            n: The maximum number of rows. Default: the setting top_n.
            among: The only users to compare with.

        Returns:
            A list of `SimilarUser`, the most similar first.

        Raises:
            NotFoundError: A user does not exist.
            AmbiguousError: A name has several matches.
            InputError: An argument is invalid.
        """
        among_ids = None
        if among is not None:
            among_ids = list(map(self._resolve_user_id, validation.validate_list("among", among)))
        rows = fetch_rows(
            self,
            "call_similar_users",
            SimilarUser._fields,
            user_id=self._resolve_user_id(user),
            n=n,
            among=among_ids,
        )
        return Rows(SimilarUser, rows)

    def audience(self, movie: Reference, n: int | None = None) -> Rows[AudienceMember]:
        """List the users who are most likely to want a movie, among those who have not seen it.

        Args:
            movie: An id, a key or a title.
            n: The maximum number of rows. Default: the setting top_n.

        Returns:
            A list of `AudienceMember` in rank order.

        Raises:
            NotFoundError: The movie does not exist.
            AmbiguousError: The title has several matches.
            InputError: An argument is invalid.
        """
        movie_id = self._resolve_movie_id(movie)
        rows = fetch_rows(self, "call_audience", AudienceMember._fields, movie_id=movie_id, n=n)
        return Rows(AudienceMember, rows)

    def search(self, text: str, n: int | None = None) -> Rows[FoundMovie]:
        """Find available movies by title.

        Args:
            text: Part of a title. One typo is tolerated in a word of four or more letters.
            n: The maximum number of rows. Default: the setting top_n.

        Returns:
            A list of `FoundMovie`, the best match first.

        Raises:
            InputError: An argument is invalid.
        """
        query = validation.validate_str("text", text) or ""
        rows = fetch_rows(self, "call_search_movies", FoundMovie._fields, query=query, n=n)
        return Rows(FoundMovie, rows)
