"""The rows that queries return. Their fields are named like the SQL columns."""

from collections.abc import Generator, Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from pgrec.common import names

if TYPE_CHECKING:
    import pandas as pd

Value = int | float | str


def _build_dataframe(row_type: Any, rows: Iterable[Any]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=row_type._fields)


class Rows[Row: NamedTuple](list[Row]):
    """A list that keeps its columns in pandas, even when it is empty."""

    def __init__(self, row_type: type[Row], rows: Iterable[Iterable[Any]] = ()) -> None:
        super().__init__(map(row_type._make, rows))
        self._row_type = row_type

    def to_pandas(self) -> "pd.DataFrame":
        """Return a DataFrame with one column per field."""
        return _build_dataframe(self._row_type, self)


class Stream[Row: NamedTuple](Iterator[Row]):
    """Rows that are fetched as they are read."""

    def __init__(self, row_type: type[Row], rows: Generator[Any]) -> None:
        self._row_type = row_type
        self._rows = rows

    def __iter__(self) -> Iterator[Row]:
        return map(self._row_type._make, self._rows)

    def __next__(self) -> Row:
        return self._row_type._make(next(self._rows))

    def close(self) -> None:
        """Stop reading, and close the stream's connection."""
        self._rows.close()

    def to_pandas(self) -> "pd.DataFrame":
        """Return the remaining rows as a DataFrame with one column per field."""
        from pgrec.common.dataframes import build_typed_dataframe

        return build_typed_dataframe(self._row_type, self._rows)


class User(NamedTuple):
    user_id: int
    name: str | None

    @property
    def label(self) -> str:
        return self.name or f"user {self.user_id}"


class Movie(NamedTuple):
    movie_id: int
    title: str
    release_year: int | None

    @property
    def label(self) -> str:
        return names.format_label(self.title, self.release_year)


class Duplicate(NamedTuple):
    duplicate_id: int
    duplicate_label: str
    movie_id: int
    label: str
    matched_by: str


class MergeResult(NamedTuple):
    duplicate: Movie
    movie: Movie
    n_moved: int
    """The ratings, watches and dismissals that now belong to movie."""
    n_superseded: int
    """Those that were dropped because their user had a later one for the other movie."""


class Recommendation(NamedTuple):
    rank: int
    movie_id: int
    title: str
    release_year: int | None
    score: float
    predicted_rating: float | None
    model: str
    because_movie_id: int | None
    label: str
    external_id: str | None
    because_label: str | None


class UserRecommendation(NamedTuple):
    user_id: int
    name: str | None
    rank: int
    movie_id: int
    title: str
    release_year: int | None
    score: float
    predicted_rating: float | None
    model: str
    because_movie_id: int | None
    user_external_id: str | None
    label: str
    external_id: str | None
    because_label: str | None


class Prediction(NamedTuple):
    user_id: int | None
    movie_id: int
    title: str
    release_year: int | None
    model: str
    predicted_rating: float | None
    global_mean: float
    user_bias: float
    movie_bias: float
    personal_shift: float
    label: str
    external_id: str | None

    def to_pandas(self) -> "pd.DataFrame":
        """Return a DataFrame with one column per field."""
        return _build_dataframe(self, [self])


class SimilarMovie(NamedTuple):
    movie_id: int
    title: str
    release_year: int | None
    similarity: float
    label: str
    external_id: str | None
    n_users: int


class SimilarUser(NamedTuple):
    rank: int
    user_id: int
    name: str | None
    similarity: float
    n_shared: int
    user_external_id: str | None


class Explanation(NamedTuple):
    movie_id: int
    label: str
    rank: int | None
    score: float | None
    model: str
    horizon: str | None
    absence_reason: str | None
    term: str | None
    value: float | None
    because_movie_id: int | None
    because_label: str | None


class Conversion(NamedTuple):
    variant: str | None
    n_users: int
    n_impressions: int
    n_conversions: int
    rate: float
    rate_low: float | None
    rate_high: float | None
    is_winner: bool


class AudienceMember(NamedTuple):
    rank: int
    user_id: int
    name: str | None
    score: float
    because_movie_id: int
    user_external_id: str | None
    because_label: str


class FoundMovie(NamedTuple):
    rank: int
    movie_id: int
    title: str
    release_year: int | None
    score: float
    label: str
    external_id: str | None


class Followed(NamedTuple):
    kind: str
    source: str | None
    n_waiting: int
    n_set_aside: int
    error: str | None


class Model(NamedTuple):
    model: str
    makes_lists: bool
    predicts_ratings: bool
    differs_by_user: bool
    is_default: bool
    fitted_at: datetime
    description: str
    is_published: bool


class Setting(NamedTuple):
    name: str
    value: Value
    description: str


class Status(NamedTuple):
    n_users: int
    n_movies: int
    n_ratings: int
    scale_min: float
    scale_max: float
    model: str
    refreshed_at: datetime
    baselines_behind: bool
    neighbors_refreshed_at: datetime
    neighbors_behind: bool
    behind: bool
    distributed: bool
    version: str
    postgresql_version: str
    model_setting: str
    n_watches: int
    n_dismissals: int
    n_set_aside: int
    problems: list[str]

    def to_pandas(self) -> "pd.DataFrame":
        """Return a DataFrame with one column per field."""
        return _build_dataframe(self, [self])
