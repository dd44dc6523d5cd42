"""Matching the movies of a load, by the rules of `pgrec.common.movie_resolution`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from pgrec.common.movie_resolution import (
    Match,
    MatchKind,
    MovieDescription,
    MovieIndex,
    describe_merged_movie,
    parse_imdb_id,
)
from pgrec.common.names import filter_by_year, make_title_key
from pgrec.loading.ambiguity import ValidationErrors, make_interpretation
from pgrec.loading.entities import Movie, make_placeholder_title
from pgrec.loading.entity_resolution.matcher import SAME_IDS, EntityMatcher
from pgrec.loading.entity_resolution.row_index import has_global_key
from pgrec.loading.options import Options
from pgrec.loading.summary import MovieMatch

RatingCounter = Callable[[Sequence[int]], Mapping[int, int]]
"""Returns the number of stored ratings by movie id."""


def _iter_descriptions(rows: Iterable[Movie]) -> Iterator[tuple[MovieDescription, Movie]]:
    for row in rows:
        yield row.description, row
        for merged_movie in row.merged_from:
            yield describe_merged_movie(merged_movie), row


def _is_keyed_by_public_id(movie: Movie) -> bool:
    """Return whether movie's id or external id is its IMDb or TMDB id."""
    key = movie.external_id or str(movie.id)
    return str(movie.tmdb_id) == key or bool(movie.imdb_id and movie.imdb_id == parse_imdb_id(key))


class MovieMatcher(EntityMatcher[Movie]):
    kind = "movie"
    ambiguous_name_hint = "Add the year or a movie_id column."

    def __init__(
        self,
        stored_rows: Sequence[Movie],
        explicit_id_bounds: Sequence[int],
        options: Options,
        errors: ValidationErrors,
        count_ratings: RatingCounter,
    ) -> None:
        super().__init__(stored_rows, explicit_id_bounds, options, errors)
        self.matches: list[MovieMatch] = []
        """The entities that matched a stored movie by a public id or by title."""
        self._count_ratings = count_ratings
        self._catalogue = MovieIndex(_iter_descriptions(stored_rows))
        self._has_source_specific_ids = any(
            (row.imdb_id or row.tmdb_id) and not _is_keyed_by_public_id(row) for row in stored_rows
        )
        self._merged_by_key = {
            key: (merged_movie, row)
            for row in stored_rows
            for merged_movie in row.merged_from
            for key in (merged_movie.get("movie_id"), merged_movie.get("external_id"))
            if key is not None
        }
        self._exactly_matched_ids: set[int | None] = set()

    @staticmethod
    def make_name_key(name: str) -> str:
        return make_title_key(name)

    def has_name(self, row: Movie) -> bool:
        placeholders = make_placeholder_title(row.id), make_placeholder_title(row.external_id)
        return bool(row.name) and row.name not in placeholders

    def is_contradicted(self, entity: Movie, row: Movie) -> bool:
        """Return whether the titles or the years differ."""
        has_other_year = self.has_name(row) and not filter_by_year([row], entity.release_year)
        return has_other_year or super().is_contradicted(entity, row)

    # Matching by key.

    def resolve_by_key(self, entity: Movie) -> Movie | None:
        """Try the keys of merged duplicates, then the public ids, then the source's own keys."""
        if row := self._find_merge_target(entity):
            return row
        key_row = self.index.by_id.get(entity.id) or self.index.find_by_external_id(entity)
        is_key_consistent = key_row is not None and not (
            self.is_contradicted(entity, key_row)
            or entity.description.has_other_id(key_row.description)
        )
        is_own_catalogue = is_key_consistent and entity.name and entity.is_authoritative
        if not is_own_catalogue and (match := self._catalogue.match_id(entity.description)):
            key_rows = [row for row in match.rows if row is key_row and entity.is_authoritative]
            row = self._accept_match(entity, Match(match.kind, key_rows or match.rows))
        else:
            if self._has_source_specific_ids and _is_keyed_by_public_id(entity):
                entity.id = None  # it could equal the id of an unrelated stored movie
            row = super().resolve_by_key(entity)
        if row:
            self._exactly_matched_ids.add(row.id)
        return row

    def _find_merge_target(self, entity: Movie) -> Movie | None:
        """Return the movie into which the one with entity's key was merged."""
        key = entity.external_id if entity.id is None else entity.id
        if key not in self._merged_by_key or entity.id in self.index.by_id:
            return None
        merged_movie, row = self._merged_by_key[key]
        merged_title = describe_merged_movie(merged_movie).title or ""
        if entity.name and make_title_key(entity.name) != make_title_key(merged_title):
            return None
        return row

    # Matching by title.

    def get_specificity(self, entity: Movie) -> tuple[bool, ...]:
        """Exact titles go first, so that an inexact one cannot take the movie of another row."""
        has_exact_match = self._catalogue.match_exact_title(entity.description) is not None
        return has_exact_match, bool(entity.external_id), bool(entity.release_year)

    def resolve_by_name(self, entity: Movie) -> Movie:
        if entity.candidate_id not in self.index.by_id and (match := self._match_title(entity)):
            return self._accept_match(entity, match)
        return super().resolve_by_name(entity)

    def _match_title(self, entity: Movie) -> Match[Movie] | None:
        """Return the stored movies that fit entity's title, unless its keys rule them out."""
        if not entity.name:
            return None
        match = self._catalogue.match_exact_title(entity.description)
        if not (match or self.options.exact_titles):
            match = self._catalogue.match_inexact_title(entity.description)
        if not match:
            return None
        rows = [row for row in match.rows if self._can_match(entity, row, match.kind)]
        return Match(match.kind, rows) if rows else None

    def _can_match(self, entity: Movie, row: Movie, kind: MatchKind) -> bool:
        if kind.is_uncertain and row.id in self._exactly_matched_ids:
            return False
        if not has_global_key(entity) or _is_keyed_by_public_id(entity):
            return True
        return self.index.is_unclaimed(row)

    def _accept_match(self, entity: Movie, match: Match[Movie]) -> Movie:
        """Select the most rated of the matching movies, record the match and return that movie."""
        row = self._select_most_rated(entity, match.rows)
        self.matches.append(
            MovieMatch(entity.label, row.id or 0, row.label, match.kind, len(match.rows))
        )
        if not match.kind.is_uncertain:
            self._exactly_matched_ids.add(row.id)
        if _is_keyed_by_public_id(entity) and not entity.is_authoritative:
            entity.external_id = None
        if match.kind.is_uncertain or len(match.rows) > 1:
            # An uncertain match must not become permanent through an id.
            entity.imdb_id = entity.tmdb_id = None
        if match.kind is not MatchKind.TITLE or len(match.rows) > 1:
            entity.is_authoritative = False
        return self.merge_entity(entity, row)

    def _select_most_rated(self, entity: Movie, rows: list[Movie]) -> Movie:
        if len(rows) == 1:
            return rows[0]
        counts = self._count_ratings([row.id or 0 for row in rows])
        first, second, *_ = sorted(rows, key=lambda row: (-counts.get(row.id or 0, 0), row.id))
        is_tie = counts.get(first.id or 0) == counts.get(second.id or 0)
        if is_tie and first.release_year != second.release_year and not entity.release_year:
            self.report_ambiguous_name(entity, rows)
        return first

    def find_name_candidates(self, entity: Movie) -> list[Movie]:
        rows = [
            row
            for row in filter_by_year(self.index.find_by_name(entity), entity.release_year)
            if not entity.description.has_other_id(row.description)
        ]
        # A numeric title can also be the id of a stored movie.
        id_row = self.index.by_id.get(entity.candidate_id)
        if id_row is None or id_row in rows:
            return rows
        if self.options.same_ids:
            return [id_row]
        # The number is no evidence as a title, so the id is checked without one.
        if self.is_id_trusted(Movie(), id_row):
            return [id_row, *rows]
        if not rows:
            self.errors.add(
                f'{entity.location}: movie {id_row.id} would match "{id_row.label}", whose id '
                "pgrec generated.",
                "",
                make_interpretation("the numbers are titles", new_ids=True),
                SAME_IDS,
            )
        return rows

    # Updating the matched row.

    def can_rename(self, entity: Movie) -> bool:
        return self.options.same_ids

    def rename_row(self, entity: Movie, row: Movie) -> None:
        if not entity.is_authoritative:
            return
        super().rename_row(entity, row)
        if entity.release_year:
            self.index.update_row(row, "release_year", entity.release_year)

    def copy_attributes(self, entity: Movie, row: Movie, has_key: bool) -> None:
        """Fill in what row lacks. An authoritative entity with a key also overwrites attributes."""
        if entity.name and not entity.candidate_id and not self.has_name(row):
            self.index.update_row(row, "name", entity.name)
        if row.release_year is None:
            self.index.update_row(row, "release_year", entity.release_year)
        should_overwrite = has_key and entity.is_authoritative
        for attribute in ("genres", "available", "imdb_id", "tmdb_id", "merged_from"):
            value = getattr(entity, attribute)
            is_missing = getattr(row, attribute) in (None, [])
            if value not in (None, []) and (should_overwrite or is_missing):
                self.index.update_row(row, attribute, value)
