"""Warnings for new movies whose title nearly equals that of a stored movie."""

import logging
import re
import time
from difflib import SequenceMatcher
from itertools import product

from pgrec.common.names import make_title_key
from pgrec.database.connection import Connection
from pgrec.database.lookup import search_titles
from pgrec.loading.entities import Movie, ResolvedEntities

logger = logging.getLogger("pgrec")

TIME_BUDGET_SECONDS = 2
MAX_WARNINGS = 20
MIN_TITLE_SIMILARITY = 0.8
MAX_YEAR_DIFFERENCE = 1


def warn_of_similar_titles(
    conn: Connection, movies: ResolvedEntities[Movie], dry_run: bool
) -> list[str]:
    """Return the warnings. They are also logged at once, so that the user can still cancel."""
    if not movies.has_stored_candidates:
        return []
    warnings: list[str] = []
    explicit_ids = set(movies.explicit_ids)
    deadline = time.monotonic() + TIME_BUDGET_SECONDS
    for movie in movies.added:
        if time.monotonic() > deadline or len(warnings) == MAX_WARNINGS:
            break
        if movie.external_id or movie.id in explicit_ids:
            continue
        if stored_label := _find_similar_movie(conn, movie):
            warnings.append(
                f'{movie.location}: "{movie.label}" is added as a new movie, but is similar to the '
                f'stored "{stored_label}". If they are the same movie, use the stored title or '
                "`pgrec merge-movies`."
            )
            logger.log(logging.DEBUG if dry_run else logging.WARNING, "%s", warnings[-1])
    return warnings


def _find_similar_movie(conn: Connection, movie: Movie) -> str | None:
    """Return the label of a stored movie with a similar title and year, if there is one."""
    if not movie.name:
        return None
    for stored_movie, label in search_titles(conn, movie.label):
        if are_titles_similar(movie.name, stored_movie.title) and _are_years_close(
            movie.release_year, stored_movie.release_year
        ):
            return str(label)
    return None


def _are_years_close(left: int | None, right: int | None) -> bool:
    return not left or not right or abs(left - right) <= MAX_YEAR_DIFFERENCE


def are_titles_similar(left: str, right: str) -> bool:
    """Compare titles with and without their subtitles. Different numbers indicate a sequel."""
    return any(
        _extract_numbers(left_variant) == _extract_numbers(right_variant)
        and SequenceMatcher(None, left_variant, right_variant).ratio() >= MIN_TITLE_SIMILARITY
        for left_variant, right_variant in product(_list_variants(left), _list_variants(right))
    )


def _list_variants(title: str) -> set[str]:
    """Return the title without its article and parentheses, both with and without a subtitle."""
    main_title = re.sub(r"^(the|an?) ", "", make_title_key(title).partition(" (")[0])
    return {main_title, main_title.partition(":")[0]}


def _extract_numbers(title: str) -> list[str]:
    """Return the Arabic numbers and any final Roman numeral."""
    return re.findall(r"\d+|\b[ivx]+$", title)
