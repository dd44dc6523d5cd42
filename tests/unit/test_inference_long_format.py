"""Rules for tables with a row per rating."""

import pytest

from pgrec import InputError
from pgrec.loading.inference import common_columns
from pgrec.loading.inference.long_format import (
    candidates,
    entity_columns,
    layout,
    positional,
    rating_column,
)
from tests.support.sheets import (
    count_no_stored_names,
    get_headers,
    get_refusal_options,
    infer_plan,
    make_column,
    make_name_counter,
    make_sheet,
)


def test_select_key_candidates_row_numbers_and_ratings_are_dropped():
    sheet = make_sheet("a,b,c,d / 101,Ada,Heat,2 / 102,Ada,Up,2 / 103,Bo,Up,3")
    assert [column.header for column in candidates.select_key_candidates(sheet.columns)] == [
        "b",
        "c",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b,c / Ada,Heat,5 / Ada,Up,3", True),
        ("a,b,c / Ada,Heat,5 / Ada,Heat,3", False),
        ("a,b,c / Heat (1995),Ada,5", False),
        ("movie,b,c / Heat,Ada,5", False),
    ],
)
def test_is_plausible_assignment_contrary_evidence_is_false(text, expected):
    sheet = make_sheet(text)
    assert (
        candidates.is_plausible_assignment(sheet, candidates.RoleAssignment(*sheet.columns))
        is expected
    )


def test_list_role_assignments_unknown_headers_offers_both_orders():
    assignments = candidates.list_role_assignments(make_sheet("a,b,c / Ada,Heat,5 / Bo,Up,4"))
    assert [[column.header for column in assignment] for assignment in assignments] == [
        ["a", "b", "c"],
        ["b", "a", "c"],
    ]


@pytest.mark.parametrize(
    ("text", "expected_user_index"),
    [
        ("Ada,Heat,5", 0),
        ("Ada,Heat,5,1700000000", 0),
        ("Heat (1995),Ada,5", 1),
        ("Up,Ada,5", 1),
        ("Ada,4,5", None),
        ("Ada,Heat,55", None),
        ("Ada,Heat,5,3", None),
    ],
)
def test_match_standard_order_cells_decide_user_column(text, expected_user_index):
    columns = positional.match_standard_order(
        make_sheet(text).columns, make_name_counter(movie=["Up"])
    )
    assert (columns["user"].index if columns else None) == expected_user_index


def test_assign_rating_roles_no_matching_order_offers_header_options():
    sheet = make_sheet("Ada,5,4,3,2,1 / Bo,1,2,3,4,5")
    options = get_refusal_options(positional.assign_rating_roles, sheet, count_no_stored_names)
    assert options[:2] == [{"header_row": 0}, {"header_row": 1}]


@pytest.mark.parametrize(("user", "expected"), [(None, ["user", "movie"]), ("Ada", ["movie"])])
def test_assign_feedback_roles_user_option_omits_user(user, expected):
    assert list(positional.assign_feedback_roles(make_sheet("1,2 / 3,4", user=user))) == expected


def test_list_labeled_ratings_certificates_beside_ratings_returns_nothing():
    assert not rating_column.list_labeled_ratings(make_sheet("Movie,Rating,Ada,Bo / Heat,PG,5,3"))
    assert rating_column.list_labeled_ratings(make_sheet("Movie,Rating,Ada,Bo / Heat,4,5,3"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("user,movie_id,x / Ada,7,5", True),
        ("user,anime_id,x / Ada,7,5", True),
        ("user,Heat,Up / Ada,5,3", False),
        ("movie_id,Ada / 7,5", False),
    ],
)
def test_requires_rating_column_user_and_movie_key_is_true(text, expected):
    assert rating_column.requires_rating_column(make_sheet(text)) is expected


@pytest.mark.parametrize(
    ("text", "expected_options"),
    [
        (
            "user,movie,rating,score / Ada,Heat,5,4",
            [{"rating_column": "rating"}, {"rating_column": "score"}],
        ),
        ("user,movie_id,x / Ada,7,5", [{"rating_column": "x"}, {"watches": True}]),
        ("user,movie_id / Ada,7", [{"watches": True}]),
    ],
)
def test_find_rating_column_none_or_several_raises_refusal(text, expected_options):
    sheet = make_sheet(text)
    assert (
        get_refusal_options(rating_column.find_rating_column, sheet, [sheet], True)
        == expected_options
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("user,rating / 7,5", {"id": "user"}),
        ("Nom,Prénom,rating / Martin,Luc,5", {"name": "Prénom", "last_name": "Nom"}),
        ("Respondent ID,rating / R01,5", {"file_local_id": "Respondent ID"}),
        ("Respondent ID,rating / 11840001,5", {"respondent": "Respondent ID"}),
    ],
)
def test_find_user_columns_header_and_cells_decide_field(text, expected):
    assert get_headers(entity_columns.find_user_columns(make_sheet(text), None, False)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "user,anime_id,anime_name,rating / Ada,7,Heat,5",
            {"id": "anime_id", "title": "anime_name"},
        ),
        ("user,Anime,rating / Ada,Heat,5", {"title": "Anime"}),
        (
            "user,title,imdb_id,rating / Ada,Heat,tt0113277,5",
            {"id": "imdb_id", "title": "title", "imdb_id": "imdb_id"},
        ),
        ("user,movie,rating / Ada,1917,5", {"title": "movie"}),
        ("user_id,movie,rating / 1,1917,5", {"id": "movie"}),
        ("user_id,title,year,rating / 1,1917,2019,5", {"title": "title", "year": "year"}),
        ("user,Name,rating / Ada,Heat,5", {"title": "Name"}),
    ],
)
def test_infer_long_plan_header_and_cells_decide_movie_fields(text, expected):
    assert get_headers(infer_plan(text).movie_columns) == expected


@pytest.mark.parametrize(
    ("text", "expected_option"),
    [
        ("user,title,movie,rating / Ada,Loved it,Heat,5", {"movie_column": "movie"}),
        ("Login,Name,Movie,Rating / a1,Ada,Heat,5 / a2,Ada,Up,3", {"user_column": "Login"}),
        ("author,movie,rating / Ada,Heat,5 / Ada,Up,3", {"user_column": "author"}),
        ("movie,rating / Heat,5", {"user": "Me"}),
        ("user,a,b,rating / Ada,Heat,Fun,5", {"movie_column": "a"}),
    ],
)
def test_infer_long_plan_ambiguous_entity_column_offers_option(text, expected_option):
    assert expected_option in get_refusal_options(infer_plan, text)


def test_infer_long_plan_user_option_with_user_column_raises_error():
    with pytest.raises(InputError, match="--user does not apply"):
        infer_plan("user,movie,rating / Ada,Heat,5", user="Bo")


def test_reject_several_movies_per_row_numbered_header_raises_error():
    with pytest.raises(InputError, match='"Movie 2"'):
        layout.reject_several_movies_per_row(make_sheet("Name,Movie,Movie 2 / Ada,Heat,Up"))


def test_distinguishes_equal_names_one_value_per_name_is_false():
    sheet = make_sheet("Login,Name,Rating / a1,Ada,5 / a1,Ada,3 / b1,Bo,1")
    assert not layout.distinguishes_equal_names(sheet, sheet.columns[0], sheet.columns[1])


@pytest.mark.parametrize(
    ("header", "cells", "is_wide", "expected"),
    [
        ("Date", "2026-01-05", False, True),
        ("Time", "4", True, False),
        ("Alkoi", "2026-01-05 10:00", True, True),
        ("Notes", "2026-01-05", False, False),
    ],
)
def test_find_time_column_header_or_timestamp_decides(header, cells, is_wide, expected):
    column = make_column(header, cells)
    time_column = common_columns.find_time_column(make_sheet("Name,Up / Ada,5"), [column], is_wide)
    assert (time_column is column) is expected


def test_find_time_column_dates_below_unknown_header_raises_refusal():
    sheet = make_sheet("Name,Born / Ada,1999-05-01")
    options = get_refusal_options(common_columns.find_time_column, sheet, sheet.columns, True)
    assert options == [{"time_column": "Born"}, {"ignore_column": ["Born"]}]
