"""The validated content of a load, before it is stored.

Users and movies are kept in memory. Ratings, watches and dismissals are spooled to temporary files
as fixed-size records that refer to users and movies by their index in the batch.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgrec.loading.ambiguity import Interpretation, ValidationErrors
from pgrec.loading.entities import Movie, User

Records = NDArray[Any]

CHUNK_SIZE = 500_000  # records
NO_RATING_ID = np.iinfo(np.int64).min

RATING_RECORD = np.dtype(
    [
        ("user_index", "i4"),
        ("movie_index", "i4"),
        ("rating", "f8"),
        ("time", "i8"),  # microseconds since 1970-01-01 UTC, or NO_TIME
        ("rating_id", "i8"),
        ("table_index", "i2"),
        ("line_number", "u4"),
    ]
)
FEEDBACK_RECORD = np.dtype(
    [
        ("user_index", "i4"),
        ("movie_index", "i4"),
        ("time", "i8"),
        ("skip_if_rated", "?"),  # discard it if the batch has a rating for the same pair
    ]
)


class EntityIndex[Kind: (User, Movie)]:
    """Assigns consecutive indexes to users or movies, in order of first occurrence."""

    def __init__(self) -> None:
        self.entities: list[Kind] = []
        self.listed_count = 0
        """The first listed_count entities come from a table of users or movies with ids."""
        self._index_by_key: dict[Hashable, int] = {}

    def find_entity(self, key: Hashable) -> Kind | None:
        index = self._index_by_key.get(key)
        return None if index is None else self.entities[index]

    def add_entity(self, key: Hashable, entity: Kind) -> int:
        """Return the index for key. entity is appended only if key is new."""
        index = self._index_by_key.setdefault(key, len(self.entities))
        if index == len(self.entities):
            self.entities.append(entity)
        return index


class RecordSpool:
    """Records of one dtype in a temporary file. All writes must precede the first read."""

    def __init__(self, file: IO[bytes], dtype: np.dtype[Any]) -> None:
        self.count = 0
        self._file = file
        self._dtype = dtype

    def append_rows(self, mask: NDArray[np.bool_], **columns: ArrayLike) -> None:
        """Append the rows where mask is true. Each column is an array like mask, or a scalar."""
        records = np.empty(len(mask), self._dtype)
        for name, values in columns.items():
            records[name] = values
        if not mask.all():
            records = records[mask]
        self._file.write(records.data)
        self.count += len(records)

    def read_chunks(self) -> Iterator[Records]:
        self._file.seek(0)
        while len(chunk := np.fromfile(self._file, self._dtype, CHUNK_SIZE)):
            yield chunk


class Batch:
    """Everything that one load has read."""

    def __init__(self, open_temporary_file: Callable[[], IO[bytes]]) -> None:
        self.users: EntityIndex[User] = EntityIndex()
        self.movies: EntityIndex[Movie] = EntityIndex()
        self.ratings = RecordSpool(open_temporary_file(), RATING_RECORD)
        self.feedback = {
            table: RecordSpool(open_temporary_file(), FEEDBACK_RECORD)
            for table in ("watches", "dismissals")
        }
        """Implicit feedback, by the name of its destination table."""
        self.errors = ValidationErrors()
        self.scale_option = "scale"
        """The option to suggest for ratings that are outside the scale."""
        self.has_personal_export = False
        self.viewing_times: dict[int, int] = {}
        """The latest time in a diary, by movie index."""
        self.entry_times: dict[int, int] = {}
        """The export's own time of each rating that viewing_times has replaced."""
        self.table_names: list[str] = []
        """The input tables so far. The last one is being read."""
        self.display_name_interpretations: list[Interpretation] = []
        """Offered if a column with an unrecognized header holds the name of a stored user."""

    @property
    def spools(self) -> list[RecordSpool]:
        return [self.ratings, *self.feedback.values()]

    def add_ratings(
        self,
        ratings: NDArray[np.float64],
        rating_id: ArrayLike = NO_RATING_ID,
        **columns: ArrayLike,
    ) -> None:
        """Append ratings from the table that is being read, except those that are NaN."""
        self.ratings.append_rows(
            ~np.isnan(ratings),
            rating=ratings,
            rating_id=rating_id,
            table_index=len(self.table_names) - 1,
            **columns,
        )

    def format_location(self, table_index: int, line_number: int) -> str:
        return f"{self.table_names[table_index]}, line {line_number}"


class PairEncoder:
    """Encodes a (user_id, movie_id) pair as one integer, which sorts like the pair.

    user_ids and movie_ids hold the id for each index in the batch. Several indexes can have the
    same id.
    """

    def __init__(self, user_ids: NDArray[np.int64], movie_ids: NDArray[np.int64]) -> None:
        self.user_ids = user_ids
        self.movie_ids = movie_ids
        self._distinct_user_ids, self._user_ranks = np.unique(user_ids, return_inverse=True)
        self._distinct_movie_ids, self._movie_ranks = np.unique(movie_ids, return_inverse=True)

    def encode_pairs(self, records: Records) -> NDArray[np.int64]:
        movie_count = len(self._distinct_movie_ids)
        # One expression, so that NumPy reuses its temporary array.
        pair_keys: NDArray[np.int64] = (
            self._user_ranks[records["user_index"]] * movie_count
            + self._movie_ranks[records["movie_index"]]
        )
        return pair_keys

    def decode_pairs(
        self, pair_keys: NDArray[np.int64]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the user ids and the movie ids."""
        user_ranks, movie_ranks = np.divmod(pair_keys, len(self._distinct_movie_ids))
        return self._distinct_user_ids[user_ranks], self._distinct_movie_ids[movie_ranks]
