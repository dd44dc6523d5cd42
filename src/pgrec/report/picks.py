"""Querying the data of the picks page, which describes one user or one group."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from psycopg.rows import dict_row

from pgrec.common import resources
from pgrec.common.errors import InputError
from pgrec.common.rows import User
from pgrec.common.text import split_email_address
from pgrec.database.connection import Connection, open_transaction
from pgrec.database.lookup import Reference, find_user
from pgrec.report.html_file import write_html_file

type Record = dict[str, Any]

MAX_GROUP_SIZE = 50
TOP_PICK_COUNT = 10
MEMBER_PICK_COUNT = 3
GENRE_ROW_COUNT = 4
GENRE_ROW_LENGTH = 4
GENRE_BAR_COUNT = 8
DECADE_BAR_COUNT = 8
FAVORITE_COUNT = 5
MIN_POPULAR_VIEWERS = 3


@dataclass
class Taste:
    """The results of the queries in taste.sql."""

    summary: Record
    genres: list[Record]
    decades: list[Record]
    rating_bins: list[Record]
    favorites: list[Record]


@dataclass
class PicksData:
    """The variables of picks.html. It uses ids as keys, and never prints them."""

    names: dict[int, str]
    """Each member's display name by user_id, in the order of the request."""
    taste: Taste
    top_picks: list[Record]
    includes_seen: bool = False
    """Whether top_picks has movies that some members have seen, because no others remain."""
    genre_rows: dict[str, list[Record]] = field(default_factory=dict)

    # Set for a group.
    member_picks: dict[int, list[Record]] = field(default_factory=dict)
    pairs: list[Record] = field(default_factory=list)
    """The pairs of members who share a movie, with the most similar first."""
    featured_pairs: list[Record] = field(default_factory=list)
    """The first and the last of pairs, with movies on which they agree and disagree."""


def _fetch_records(
    conn: Connection, query_name: str, user_ids: Sequence[int], **parameters: object
) -> list[Record]:
    query = resources.read_sql(f"queries/report/{query_name}")
    cursor = conn.cursor(row_factory=dict_row)
    return cursor.execute(query, {"user_ids": list(user_ids), **parameters}).fetchall()


def _make_display_names(users: Sequence[User]) -> dict[int, str]:
    """Return distinct names without e-mail addresses. A single user's name may be empty."""
    names = [split_email_address(user.name or "")[0].strip() for user in users]
    if len(users) > 1:
        name_counts = Counter(names)
        names = [
            name if name and name_counts[name] == 1 else f"{name or 'Viewer'} {position}"
            for position, name in enumerate(names, 1)
        ]
    return {user.user_id: name for user, name in zip(users, names, strict=True)}


def _fetch_taste(conn: Connection, user_ids: Sequence[int]) -> Taste:
    return Taste(
        summary=_fetch_records(conn, "taste:get_summary", user_ids)[0],
        genres=_fetch_records(conn, "taste:list_genres", user_ids, row_limit=GENRE_BAR_COUNT),
        decades=_fetch_records(conn, "taste:list_decades", user_ids, row_limit=DECADE_BAR_COUNT),
        rating_bins=_fetch_records(conn, "taste:list_rating_bins", user_ids),
        favorites=_fetch_records(conn, "taste:list_favorites", user_ids, row_limit=FAVORITE_COUNT),
    )


def _fetch_picks(
    conn: Connection,
    user_ids: Sequence[int],
    row_limit: int,
    *,
    genre: str | None = None,
    exclude: Sequence[int] = (),
    include_seen: bool = False,
) -> list[Record]:
    return _fetch_records(
        conn,
        "picks:list_picks",
        user_ids,
        row_limit=row_limit,
        genre=genre,
        exclude=list(exclude),
        include_seen=include_seen,
        min_popular_viewers=MIN_POPULAR_VIEWERS,
    )


def _list_picked_ids(data: PicksData) -> list[int]:
    rows = [data.top_picks, *data.genre_rows.values()]
    return [pick["movie_id"] for row in rows for pick in row]


def _add_genre_rows(conn: Connection, data: PicksData) -> None:
    user_ids = list(data.names)
    genre_records = _fetch_records(
        conn,
        "picks:list_row_genres",
        user_ids,
        picked_ids=_list_picked_ids(data),
        row_limit=GENRE_ROW_COUNT,
    )
    for genre in (record["genre"] for record in genre_records):
        exclude = _list_picked_ids(data)
        if picks := _fetch_picks(conn, user_ids, GENRE_ROW_LENGTH, genre=genre, exclude=exclude):
            data.genre_rows[genre] = picks


def _add_group_sections(conn: Connection, data: PicksData) -> None:
    user_ids = list(data.names)
    exclude = _list_picked_ids(data)
    for user_id in user_ids:
        if picks := _fetch_picks(conn, [user_id], MEMBER_PICK_COUNT, exclude=exclude):
            data.member_picks[user_id] = picks
    if not data.top_picks:
        data.top_picks = _fetch_picks(conn, user_ids, TOP_PICK_COUNT, include_seen=True)
        data.includes_seen = True

    data.pairs = _fetch_records(conn, "agreement:list_pairs", user_ids)
    for pair in data.pairs[:1] + data.pairs[1:][-1:]:
        pair_ids = [pair["first_id"], pair["second_id"]]
        (comparison,) = _fetch_records(conn, "agreement:compare_pair", pair_ids)
        data.featured_pairs.append(pair | comparison)


def _fetch_picks_data(conn: Connection, users: Sequence[User]) -> PicksData:
    """Return all sections, from one MVCC snapshot."""
    names = _make_display_names(users)
    user_ids = list(names)
    with open_transaction(
        conn, snapshot=True, rollback=True, first_query="queries/report/tables:disable_jit"
    ):
        top_picks = _fetch_picks(conn, user_ids, TOP_PICK_COUNT)
        data = PicksData(names, _fetch_taste(conn, user_ids), top_picks)
        _add_genre_rows(conn, data)
        if len(user_ids) > 1:
            _add_group_sections(conn, data)
    return data


def write_picks_page(conn: Connection, references: Sequence[Reference], output_path: Path) -> Path:
    """Write the page of the users in references to output_path, and return that path."""
    if not 1 <= len(references) <= MAX_GROUP_SIZE:
        raise InputError(
            f"A picks page takes from 1 to {MAX_GROUP_SIZE} users, not {len(references):,}."
        )
    users = list(dict.fromkeys(find_user(conn, reference) for reference in references))
    return write_html_file(output_path, "picks.html", lambda: _fetch_picks_data(conn, users))
