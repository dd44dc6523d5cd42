"""Entity resolution for movies: which stored movie an IMDb id, a TMDB id or a title refers to.

The loader and the commands that take a title share these rules. They are applied here rather than
in SQL, where letter case depends on the database's locale.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from pgrec.common.names import make_title_key
from pgrec.common.title_forms import TitleForms, parse_title_forms

_IMDB_ID = re.compile(r"(?:.*\btt)?0*([1-9]\d{0,9})(?:\.0|[/?].*)?", re.IGNORECASE)
_TMDB_ID = re.compile(r"([1-9]\d{0,9})(?:\.0)?")


class MatchKind(StrEnum):
    """The evidence for a match, strongest first. A value completes "matched by"."""

    IMDB_ID = "IMDb id"
    TMDB_ID = "TMDB id"
    TITLE = "title"
    SPELLING = "another spelling"
    ALTERNATE_TITLE = "an alternate title"
    ADJACENT_YEAR = "a year that differs by one"
    SUBTITLE = "ignoring a subtitle"

    @property
    def is_exact(self) -> bool:
        return self in (MatchKind.IMDB_ID, MatchKind.TMDB_ID, MatchKind.TITLE)

    @property
    def is_uncertain(self) -> bool:
        """Whether two different movies sometimes match in this way."""
        return self in (MatchKind.ADJACENT_YEAR, MatchKind.SUBTITLE)


class MovieDescription(NamedTuple):
    """What identifies a movie across sources."""

    title: str | None = None
    release_year: int | None = None
    imdb_id: str | None = None
    tmdb_id: int | None = None

    def has_other_id(self, other: MovieDescription) -> bool:
        """Return whether the two have ids of one kind that differ. An IMDb id takes precedence."""
        if self.imdb_id and other.imdb_id:
            return self.imdb_id != other.imdb_id
        return bool(self.tmdb_id and other.tmdb_id and self.tmdb_id != other.tmdb_id)


class Match[Row](NamedTuple):
    kind: MatchKind
    rows: list[Row]
    """The movies that fit equally well."""


class _Entry[Row](NamedTuple):
    description: MovieDescription
    row: Row


def describe_merged_movie(merged_movie: Mapping[str, Any]) -> MovieDescription:
    """Return the description in an element of `movies.merged_from`."""
    return MovieDescription._make(map(merged_movie.get, MovieDescription._fields))


def parse_imdb_id(text: str) -> str | None:
    """Return "tt0114709" for that text, for 114709 or for a link to that title."""
    match = _IMDB_ID.fullmatch(text)
    return f"tt{int(match[1]):07}" if match else None


def parse_tmdb_id(text: str) -> int | None:
    match = _TMDB_ID.fullmatch(text)
    return int(match[1]) if match else None


def compare_title_forms(left: TitleForms, right: TitleForms, has_years: bool) -> MatchKind | None:
    """Return the kind of match between two titles, or None if they are different movies."""
    if left.main == right.main:
        # "Dune (Lynch)" is not "Dune (Villeneuve)", unless the years say so.
        if left.alternates and right.alternates and left.alternates.isdisjoint(right.alternates):
            return MatchKind.ALTERNATE_TITLE if has_years else None
        is_same_form = left.alternates == right.alternates
        return MatchKind.SPELLING if is_same_form else MatchKind.ALTERNATE_TITLE
    if left.main in right.alternates or right.main in left.alternates:
        return MatchKind.ALTERNATE_TITLE
    if has_years and (left.main in right.parts or right.main in left.parts):
        return MatchKind.SUBTITLE
    return None


class _FormIndex[Row]:
    """Finds the entries that share a form with a title."""

    def __init__(self, entries: Iterable[_Entry[Row]]) -> None:
        self._by_main_form: dict[str, list[tuple[TitleForms, _Entry[Row]]]] = defaultdict(list)
        self._by_other_form: dict[str, list[tuple[TitleForms, _Entry[Row]]]] = defaultdict(list)
        for entry in entries:
            forms = parse_title_forms(entry.description.title or "")
            self._by_main_form[forms.main].append((forms, entry))
            for form in forms.alternates | forms.parts:
                self._by_other_form[form].append((forms, entry))

    def iter_candidates(self, forms: TitleForms) -> Iterator[tuple[TitleForms, _Entry[Row]]]:
        yield from self._by_other_form.get(forms.main, ())
        for form in {forms.main, *forms.alternates, *forms.parts}:
            yield from self._by_main_form.get(form, ())


class MovieIndex[Row]:
    """Matches descriptions to stored movies. A row may be listed under several descriptions.

    A title's forms are computed only when a title of a compatible year has no exact match.
    """

    def __init__(self, described_rows: Iterable[tuple[MovieDescription, Row]]) -> None:
        self._entries = [_Entry(*pair) for pair in described_rows]
        self._form_indexes: dict[int | None, _FormIndex[Row]] = {}

    def _group_entries[Key](
        self, get_key: Callable[[MovieDescription], Key]
    ) -> dict[Key, list[_Entry[Row]]]:
        groups = defaultdict(list)
        for entry in self._entries:
            groups[get_key(entry.description)].append(entry)
        return groups

    @cached_property
    def _by_imdb_id(self) -> dict[str | None, list[_Entry[Row]]]:
        return self._group_entries(lambda movie: movie.imdb_id)

    @cached_property
    def _by_tmdb_id(self) -> dict[int | None, list[_Entry[Row]]]:
        return self._group_entries(lambda movie: movie.tmdb_id)

    @cached_property
    def _by_title(self) -> dict[str, list[_Entry[Row]]]:
        return self._group_entries(lambda movie: make_title_key(movie.title or ""))

    @cached_property
    def _by_year(self) -> dict[int | None, list[_Entry[Row]]]:
        return self._group_entries(lambda movie: movie.release_year)

    @cached_property
    def _form_index_of_all_years(self) -> _FormIndex[Row]:
        return _FormIndex(self._entries)

    def _get_form_index(self, year: int | None) -> _FormIndex[Row]:
        if year not in self._form_indexes:
            self._form_indexes[year] = _FormIndex(self._by_year.get(year, ()))
        return self._form_indexes[year]

    def match_movie(self, movie: MovieDescription) -> Match[Row] | None:
        """Return the movies that match by the strongest kind."""
        return (
            self.match_id(movie) or self.match_exact_title(movie) or self.match_inexact_title(movie)
        )

    def match_id(self, movie: MovieDescription) -> Match[Row] | None:
        """Return the movies that have movie's IMDb id or, if none does, its TMDB id."""
        if movie.imdb_id and (entries := self._by_imdb_id.get(movie.imdb_id)):
            return _select_match(movie, [(MatchKind.IMDB_ID, entry) for entry in entries])
        if movie.tmdb_id and (entries := self._by_tmdb_id.get(movie.tmdb_id)):
            return _select_match(movie, [(MatchKind.TMDB_ID, entry) for entry in entries])
        return None

    def match_exact_title(self, movie: MovieDescription) -> Match[Row] | None:
        """Return the movies of the same title and year. A missing year matches any."""
        entries = self._by_title.get(make_title_key(movie.title or ""), ())
        candidates = [
            (MatchKind.TITLE, entry)
            for entry in entries
            if movie.release_year is None
            or entry.description.release_year in (None, movie.release_year)
        ]
        return _select_match(movie, candidates)

    def match_inexact_title(self, movie: MovieDescription) -> Match[Row] | None:
        """Return the movies that match by the strongest of the inexact kinds."""
        forms = parse_title_forms(movie.title or "")
        year = movie.release_year
        if year is None:
            indexes = [self._form_index_of_all_years]
        else:
            indexes = [self._get_form_index(key) for key in (year, None, year - 1, year + 1)]
        candidates = [
            (kind, entry)
            for index in indexes
            for other_forms, entry in index.iter_candidates(forms)
            if (kind := _classify_pair(forms, year, other_forms, entry.description.release_year))
        ]
        return _select_match(movie, candidates)


def _classify_pair(
    forms: TitleForms, year: int | None, other_forms: TitleForms, other_year: int | None
) -> MatchKind | None:
    """Classify two movies whose years are equal, adjacent or missing."""
    has_years = year is not None and other_year is not None
    kind = compare_title_forms(forms, other_forms, has_years)
    if kind and has_years and year != other_year:
        return MatchKind.ADJACENT_YEAR if _allows_adjacent_year(forms, other_forms, kind) else None
    return kind


def _allows_adjacent_year(forms: TitleForms, other_forms: TitleForms, kind: MatchKind) -> bool:
    """Return whether two titles agree closely enough to outweigh a different year."""
    if kind is MatchKind.SUBTITLE:  # a sequel often comes a year later and adds a subtitle
        return False
    if forms.main != other_forms.main:
        return True
    # "The Frozen" is not "Frozen", and many foreign movies share a one-word English title.
    is_generic = max(forms.word_count, other_forms.word_count) == 1
    return forms.has_article == other_forms.has_article and not (
        is_generic and kind is MatchKind.ALTERNATE_TITLE
    )


def _select_match[Row](
    movie: MovieDescription, candidates: Iterable[tuple[MatchKind, _Entry[Row]]]
) -> Match[Row] | None:
    """Return the strongest candidates that no id rules out, preferring those of the same year."""
    kinds = list(MatchKind)
    rows_by_rank: dict[tuple[int, bool], dict[int, Row]] = defaultdict(dict)
    for kind, (description, row) in candidates:
        if not movie.has_other_id(description):
            has_other_year = description.release_year != movie.release_year
            rows_by_rank[kinds.index(kind), has_other_year][id(row)] = row
    if not rows_by_rank:
        return None
    best_rank = min(rows_by_rank)
    return Match(kinds[best_rank[0]], list(rows_by_rank[best_rank].values()))
