"""From the cells that describe a movie to an entity in the batch."""

import json
import re
from typing import Any

from pgrec.common.movie_resolution import parse_imdb_id, parse_tmdb_id
from pgrec.common.names import make_title_key, split_year
from pgrec.common.text import make_match_key, parse_id, split_email_address
from pgrec.loading.entities import Movie
from pgrec.loading.inference.cells import parse_genres, parse_integer, parse_year
from pgrec.loading.json_values import format_json, parse_json
from pgrec.loading.validation.entity_parser import NO_ENTITY, EntityParser, make_source_key

# MovieLens 100K has one 0/1 column per genre, in this order.
_MOVIELENS_100K_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy "
    "Film-Noir Horror Musical Mystery Romance Sci-Fi Thriller War Western"
).split()
_GENRE_BY_FLAG_FIELD = {f"flag{i}": genre for i, genre in enumerate(_MOVIELENS_100K_GENRES)}
_FALSE_VALUES = ("f", "false", "no", "0")


def hash_email_address(text: str) -> str:
    """Return text with any e-mail address replaced by its hashed key."""
    remainder, email_key = split_email_address(text)
    return f"{remainder} {email_key}".strip() if email_key else text


def parse_movie_genres(cells: dict[str, str]) -> list[str]:
    """Return the genres from MovieLens 100K's flag columns, or else from the genres column."""
    flagged = [genre for field, genre in _GENRE_BY_FLAG_FIELD.items() if cells.get(field) == "1"]
    return flagged or [hash_email_address(genre) for genre in parse_genres(cells.get("genres", ""))]


class MovieParser(EntityParser):
    """Identifies a movie by the first available of: id, external id, title with year."""

    kind = "movie"

    def add_entity(self, cells: dict[str, str], line_number: int) -> int:
        movie = self._parse_movie(cells, line_number)
        if "id" in cells:
            return self.add_with_source_id(self.batch.movies, movie, cells["id"], line_number)
        if not (movie.name or movie.imdb_id or movie.tmdb_id):
            return NO_ENTITY
        if not movie.name:
            return self.batch.movies.add_entity(movie.description, movie)
        if self._titles_may_be_ids():
            movie.candidate_id = parse_integer(movie.name)
        key = movie.external_id or movie.description._replace(title=make_title_key(movie.name))
        return self.batch.movies.add_entity(key, movie)

    def _parse_movie(self, cells: dict[str, str], line_number: int) -> Movie:
        movie = Movie(
            location=self.sheet.format_location(line_number),
            genres=parse_movie_genres(cells),
            imdb_id=parse_imdb_id(cells.get("imdb_id", "")),
            tmdb_id=parse_tmdb_id(cells.get("tmdb_id", "")),
            is_authoritative=not (self.sheet.personal_export or self.sheet.options.user),
        )
        if "title" in cells:
            movie.name = hash_email_address(cells["title"])
        if "external_id" in cells:
            movie.external_id = hash_email_address(cells["external_id"])
        if "available" in cells:
            movie.available = make_match_key(cells["available"]) not in _FALSE_VALUES
        if self.sheet.table.is_export:
            movie.release_year = parse_id(cells.get("year", ""))
            movie.merged_from = self._parse_merged_movies(cells.get("merged_from"), line_number)
            if "attributes" in self.columns:
                movie.attributes = self._parse_attributes(
                    cells.get("attributes", "{}"), line_number
                )
            return movie
        movie.release_year = self._parse_year(cells.get("year", ""), line_number)
        if movie.name:
            movie.name, title_year = split_year(movie.name)
            movie.release_year = movie.release_year or title_year
        return movie

    def _parse_merged_movies(self, text: str | None, line_number: int) -> list[dict[str, Any]]:
        try:
            return [dict(merged_movie) for merged_movie in json.loads(text or "[]")]
        except ValueError, TypeError:
            predicate = "is not a JSON array of objects"
            self.add_error(line_number, self.columns["merged_from"], text or "", predicate)
            return []

    def _parse_attributes(self, text: str, line_number: int) -> str | None:
        try:
            return format_json(parse_json(text))
        except ValueError:
            predicate = "is not JSON that PostgreSQL can store"
            self.add_error(line_number, self.columns["attributes"], text, predicate)
            return None

    def _parse_year(self, text: str, line_number: int) -> int | None:
        try:
            return parse_year(text)
        except ValueError as error:
            column = self.columns["year"]
            self.add_error(
                line_number, column, text, str(error), self.sheet.suggest_ignore_column(column)
            )
            return None

    def _titles_may_be_ids(self) -> bool:
        """Return whether the title column is numeric and its header is as vague as "movie"."""
        column = self.columns.get("title")
        if not column or not column.is_integer or self.sheet.options.new_ids:
            return False
        return re.search("title|name", column.header, re.IGNORECASE) is None


class LinkParser(MovieParser):
    """Adds public ids to the movies of the batch. It adds no movie."""

    def add_entity(self, cells: dict[str, str], line_number: int) -> int:
        key = make_source_key(cells.get("id", ""))
        movie = self.batch.movies.find_entity(key)
        if not movie:
            return NO_ENTITY
        links = self._parse_movie(cells, line_number)
        movie.imdb_id = links.imdb_id or movie.imdb_id
        movie.tmdb_id = links.tmdb_id or movie.tmdb_id
        return self.batch.movies.add_entity(key, movie)
