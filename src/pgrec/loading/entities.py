"""Users and movies, as a source describes them or as they are stored."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgrec.common.movie_resolution import MovieDescription
from pgrec.common.names import format_label
from pgrec.loading.summary import Counts

# Prefixes of generated external ids. They are stored, so they must not change.
ROW_NUMBER_PREFIX = "row:"
"""A hash of a name and its row number, which is meaningful only within one survey."""
DUPLICATE_NAME_PREFIX = "namesake:"
"""The second or a later user of the same name within one table."""
ANONYMOUS_PREFIX = "anonymous:"
"""An anonymous respondent, followed by SURVEY_NUMBER:DIGEST."""


@dataclass(slots=True)
class Entity:
    """A user or a movie. `name` is a movie's title."""

    id: int | None = None
    name: str | None = None
    external_id: str | None = None
    location: str = ""
    """The table and line of its first occurrence, for error messages."""
    aliases: tuple[str, ...] = ()
    """Other external ids under which it may be stored."""


@dataclass(slots=True)
class User(Entity):
    is_respondent: bool = False
    """Answered a survey. A respondent without a name is stored as "Respondent N"."""
    is_anonymous: bool = False
    """Identified only by their answers. A name, if there is one, is only displayed."""

    @property
    def label(self) -> str:
        return self.name or f"user {self.id}"


@dataclass(slots=True)
class Movie(Entity):
    release_year: int | None = None
    genres: list[str] = field(default_factory=list)
    available: bool | None = None
    candidate_id: int | None = None
    """Set where a number such as 1917 could be either the title or the id."""
    imdb_id: str | None = None
    tmdb_id: int | None = None
    merged_from: list[dict[str, Any]] = field(default_factory=list)
    attributes: str | None = None
    """The whole of `movies.attributes` as JSON text, for a stored or an exported movie."""
    attribute_updates: dict[str, str | None] = field(default_factory=dict)
    """The JSON text of each key of `--attribute-column`, or None to remove the key."""
    is_authoritative: bool = True
    """Whether its values may replace stored ones. Those of a personal export may not."""

    def update_attribute(self, key: str, json_text: str | None) -> None:
        """Record an update. Within one load, a value takes precedence over a removal."""
        self.attribute_updates[key] = json_text or self.attribute_updates.get(key)

    @property
    def description(self) -> MovieDescription:
        return MovieDescription(self.name, self.release_year, self.imdb_id, self.tmdb_id)

    @property
    def label(self) -> str:
        return format_label(self.name or make_placeholder_title(self.id), self.release_year)


def make_placeholder_title(key: object) -> str:
    """Return the title for a movie of which only the id or external id is known."""
    return f"Movie {key}"


@dataclass
class ResolvedEntities[Kind: (User, Movie)]:
    """The result of entity resolution for the users or the movies of a batch."""

    kind: str
    """Either "user" or "movie"."""
    rows: list[Kind]
    """The stored or new row for each entity, by its index in the batch. A row can occur twice."""
    ids: NDArray[np.int64]
    """The id of each item of `rows`."""
    added: list[Kind]
    """The rows to insert."""
    changed: list[Kind]
    """The stored rows to update."""
    explicit_ids: list[int]
    """The ids in `added` that come from the source instead of the sequence."""
    has_stored_candidates: bool
    """Whether there was any stored row to match against."""

    def count_rows(self) -> Counts:
        distinct_count = len({id(row) for row in self.rows})
        unchanged_count = distinct_count - len(self.added) - len(self.changed)
        return Counts(len(self.added), len(self.changed), unchanged_count)
