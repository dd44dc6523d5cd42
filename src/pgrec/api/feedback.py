"""The client's methods for impressions, experiments and explanations."""

from collections.abc import Iterable
from datetime import datetime
from typing import Unpack

from pgrec.api.filters import Filters, References
from pgrec.api.lookup import LookupMixin
from pgrec.api.request import fetch_rows
from pgrec.common import validation
from pgrec.common.rows import Conversion, Explanation, Rows
from pgrec.database.lookup import Reference


class FeedbackMixin(LookupMixin):
    def log_impressions(
        self,
        user: Reference | None,
        movies: References,
        variant: str | None = None,
        shown_at: datetime | str | None = None,
    ) -> int:
        """Record that a user was shown some movies. Ignored movies are demoted on later days.

        Args:
            user: An id, a key or a name. Nothing is recorded for None, an anonymous visitor.
            movies: Ids, keys or titles.
            variant: The variant of an experiment that produced the list.
            shown_at: A time in the past, in UTC unless it has a zone. Default: now.

        Returns:
            The number of new impressions. A movie counts once per user, variant and day.

        Raises:
            NotFoundError: The user or a movie does not exist.
            AmbiguousError: The name or a title has several matches.
            InputError: An argument is invalid.
        """
        ((stored_count,),) = fetch_rows(
            self,
            "call_log_impressions",
            (),
            user_id=self._resolve_user_id(user),
            movie_ids=self._resolve_movie_ids("movies", movies) or [],
            variant=variant,
            shown_at=shown_at,
        )
        return int(stored_count)

    def assign_variant(
        self, user: Reference | None, experiment: str, variants: Iterable[str]
    ) -> str | None:
        """Choose a user's variant of an experiment. The choice is stable and evenly spread.

        Args:
            user: An id, a key or a name. None is an anonymous visitor.
            experiment: Any name. The choices of two experiments are independent.
            variants: The names to choose from. Changing them or their order reassigns users.

        Returns:
            One of variants, or None for an anonymous visitor.

        Raises:
            NotFoundError: No user has this key or name.
            AmbiguousError: The name has several matches.
            InputError: variants is empty.
        """
        ((variant,),) = fetch_rows(
            self,
            "call_assign_variant",
            (),
            user_id=self._resolve_user_id(user),
            experiment=validation.validate_str("experiment", experiment) or "",
            variants=[
                validation.validate_str("A variant", name)
                for name in validation.validate_list("variants", variants)
            ],
        )
        return None if variant is None else str(variant)

    def conversions(self) -> Rows[Conversion]:
        """Report how often each variant's impressions led to a watch or a like.

        Returns:
            A list of `Conversion`, with each rate's 95% interval and whether it is a clear winner.

        Raises:
            ServerError: The role has only serving access.
        """
        return Rows(Conversion, fetch_rows(self, "select_conversions", Conversion._fields))

    def explain(
        self,
        user: Reference | None,
        movie: Reference,
        model: str | None = None,
        *,
        likes: References | None = None,
        horizon: str = "auto",
        **filters: Unpack[Filters],
    ) -> Rows[Explanation]:
        """Explain a movie's rank in the list of `recommend`, or why it is not listed.

        Args:
            user: An id, a key or a name. None is an anonymous visitor.
            movie: An id, a key or a title.
            model: A name from `models()`. Default: the setting model.
            likes: Movies that count as the newest likes, as in `recommend`.
            horizon: "auto", "session" or "long_term", as in `recommend`.
            **filters: genre, genres, min_year, max_year, min_ratings, exclude, among, matching,
                attribute and pinned, as in `recommend`. skip and predict are accepted and ignored.

        Returns:
            A list of `Explanation`: one per `term`, whose values sum to the score, or one per
            `absence_reason`.

        Raises:
            NotFoundError: The user, the model or a movie does not exist.
            AmbiguousError: A name or a title has several matches.
            InputError: An argument is invalid.
        """
        filter_arguments = self._resolve_filters(filters)
        for name in ("skip", "predict"):
            filter_arguments.pop(name, None)
        rows = fetch_rows(
            self,
            "call_explain_recommendation",
            Explanation._fields,
            user_id=self._resolve_user_id(user),
            movie_id=self._resolve_movie_id(movie),
            model=model,
            likes=self._resolve_movie_ids("likes", likes) or None,
            horizon=horizon,
            **filter_arguments,
        )
        return Rows(Explanation, rows)
