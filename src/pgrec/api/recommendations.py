"""The client's methods that list movies for a user, a group, a visitor or every user."""

from collections.abc import Iterable
from typing import Unpack

from pgrec.api.filters import Filters, References
from pgrec.api.lookup import LookupMixin
from pgrec.api.request import fetch_rows, stream_rows, validate_arguments
from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import Recommendation, Rows, Stream, UserRecommendation
from pgrec.database.connection import fetch_row
from pgrec.database.lookup import Reference

MAX_LISTED_GENRES = 40


def _describe_unknown_genre(requested_genres: list[str], known_genres: list[str]) -> str | None:
    """Return a message about the first of requested_genres that no movie has, if there is one."""
    lowercase_genres = {genre.lower() for genre in known_genres}
    for genre in requested_genres:
        if genre.lower() not in lowercase_genres:
            genre_list = ", ".join(known_genres[:MAX_LISTED_GENRES]) or "none"
            return f'No movie has the genre "{genre}". Known genres: {genre_list}.'
    return None


class RecommendationMixin(LookupMixin):
    def recommend(
        self,
        user: Reference | list[Reference] | None = None,
        n: int | None = None,
        model: str | None = None,
        *,
        likes: References | None = None,
        horizon: str = "auto",
        **filters: Unpack[Filters],
    ) -> Rows[Recommendation]:
        """List the best movies that a user has not rated, watched or dismissed.

        Args:
            user: An id, a key or a name. None is an anonymous visitor. A list, tuple or set is a
                group, as in `recommend_group`.
            n: The maximum number of rows. Default: the setting top_n.
            model: A name from `models()`. Default: the setting model.
            likes: Movies that count as the newest likes for this call only, such as a visitor's
                selection or the current session's clicks. They are neither stored nor listed.
            horizon: "session" continues what the user is doing now, and "long_term" serves a user
                who returns. "auto" selects "session" if the user's last rating or watch is at most
                the setting session_minutes old.
            **filters: Conditions that apply before the limit n. A movie is an id, a key or a title.
                genre, genres: One genre or several, in any letter case. A movie needs any one.
                min_year, max_year: Inclusive bounds on the release year.
                min_ratings: The minimum number of ratings.
                exclude: Movies that are never listed.
                among: The only movies that may be listed. An empty list gives no rows.
                matching: A jsonpath predicate on `movies.attributes`, such as "$.runtime < 100".
                attribute: Its short form for equality: {"language": "fr"} or "language=fr".
                    Several values for one name mean any of them.
                pinned: Movies that come first, in this order, unless seen or filtered out.
                skip: The number of leading rows to omit, for pagination.
                predict: False omits `predicted_rating`.

        Returns:
            A list of `Recommendation` in rank order.

        Raises:
            NotFoundError: The user, the model or a named movie does not exist.
            AmbiguousError: A name or a title has several matches.
            InputError: An argument is invalid, or likes is combined with a group.
        """
        liked_movie_ids = self._resolve_movie_ids("likes", likes) or None
        if isinstance(user, list | tuple | set):
            if liked_movie_ids:
                raise InputError("--like applies to one user or a visitor, not to a group.")
            return self.recommend_group(user, n, model, horizon=horizon, **filters)
        rows = fetch_rows(
            self,
            "call_recommend",
            Recommendation._fields,
            user_id=self._resolve_user_id(user),
            n=n,
            model=model,
            likes=liked_movie_ids,
            horizon=horizon,
            **self._resolve_filters(filters),
        )
        return Rows(Recommendation, rows)

    def recommend_group(
        self,
        users: Iterable[Reference],
        n: int | None = None,
        model: str | None = None,
        *,
        horizon: str = "auto",
        **filters: Unpack[Filters],
    ) -> Rows[Recommendation]:
        """List movies that no member of a group has seen, and that score well for each member.

        Args:
            users: From 1 to 1,000 ids, keys or names.
            n: The maximum number of rows. Default: the setting top_n.
            model: A name from `models()`. Default: the setting model.
            horizon: "auto", "session" or "long_term", as in `recommend`.
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute, pinned, skip and predict, as in `recommend`.

        Returns:
            A list of `Recommendation` in rank order.

        Raises:
            NotFoundError: A user, the model or a named movie does not exist.
            AmbiguousError: A name or a title has several matches.
            InputError: An argument is invalid, or users is empty.
        """
        members = validation.validate_list("users", users)
        rows = fetch_rows(
            self,
            "call_recommend_group",
            Recommendation._fields,
            user_ids=[self._resolve_user_id(member) for member in members],
            n=n,
            model=model,
            horizon=horizon,
            **self._resolve_filters(filters),
        )
        return Rows(Recommendation, rows)

    def recommend_all(
        self,
        n: int | None = None,
        model: str | None = None,
        *,
        horizon: str = "auto",
        **filters: Unpack[Filters],
    ) -> Stream[UserRecommendation]:
        """Stream every user's list on a separate connection.

        Args:
            n: The maximum number of rows per user. Default: the setting top_n.
            model: A name from `models()`. Default: the setting model.
            horizon: "auto", "session" or "long_term", as in `recommend`.
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute, pinned, skip and predict, as in `recommend`.

        Returns:
            An iterator of `UserRecommendation`, ordered by user id and then by rank.

        Raises:
            NotFoundError: The model or a named movie does not exist.
            AmbiguousError: A title has several matches.
            InputError: An argument is invalid.
        """
        arguments = {"n": n, "model": model, "horizon": horizon, **self._resolve_filters(filters)}
        # The stream is lazy. One visitor's list makes a wrong schema or argument fail here instead.
        fetch_rows(self, "call_recommend", Recommendation._fields, user_id=None, **arguments)
        rows = stream_rows(self, "call_recommend_all", UserRecommendation._fields, **arguments)
        return Stream(UserRecommendation, rows)

    def top(
        self, n: int | None = None, model: str | None = None, **filters: Unpack[Filters]
    ) -> Rows[Recommendation]:
        """List a model's non-personalized ranking.

        Args:
            n: The maximum number of rows. Default: the setting top_n.
            model: A name from `models()`. Default: the setting model.
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute, pinned, skip and predict, as in `recommend`.

        Returns:
            A list of `Recommendation` in rank order.

        Raises:
            NotFoundError: The model or a named movie does not exist.
            AmbiguousError: A title has several matches.
            InputError: An argument is invalid.
        """
        return self.recommend(None, n, model, **filters)

    def why_empty(self, **filters: Unpack[Filters]) -> str | None:
        """Explain an empty list by the state of the database or by the request's filters.

        Args:
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute, pinned, skip and predict, as passed to `recommend`.

        Returns:
            A message for the end user, or None if the model has movies and no filter is set.

        Raises:
            NotFoundError: A named movie does not exist.
            AmbiguousError: A title has several matches.
            InputError: A filter is invalid.
        """
        arguments = self._resolve_filters(filters)
        for name in ("predict", "pinned"):  # these remove no rows
            arguments.pop(name, None)
        with self.connection() as conn:
            has_stored_movies, has_fitted_movies, known_genres = fetch_row(
                conn, "queries/client/requests:summarize_catalogue"
            )
        if not has_stored_movies:
            return f"The {self.target.label} is empty. Add data with `pgrec load FILE`."
        if not has_fitted_movies:
            return "The movies are not in the model yet. Run `pgrec refresh`."
        if message := _describe_unknown_genre(arguments.get("genres") or [], known_genres):
            return message
        if any(validate_arguments(arguments).values()) or arguments.get("among") == []:
            return "No unseen movie passes the filters."
        return None
