"""Rules that doubt a layout, and the order of the choices that they offer."""

import pytest

from pgrec.loading.inference import column_scores
from pgrec.loading.inference.column_scores import Evidence
from pgrec.loading.inference.headers import split_header_words
from tests.support.sheets import get_refusal_options, infer_plan, make_column, make_name_counter

pytestmark = pytest.mark.once

WATCHES = {"watches": True}
COHORT_ROWS = "Ada,1,Red,5,,2 / Bo,2,Blue,,3,1 / Cy,1,Red,4,2, / Di,2,Blue,1,,5"


def make_assignment(user, movie, rating):
    return {"user_column": user, "movie_column": movie, "rating_column": rating}


def make_single_user(movie, rating):
    return {"user": "Me", "movie_column": movie, "rating_column": rating}


@pytest.mark.parametrize("header", ["Thumbs Value", "thumbs_value", "thumbsValue"])
def test_split_header_words_any_case_returns_words(header):
    assert split_header_words(header) == ["thumbs", "value"]


@pytest.mark.parametrize(
    ("role", "header", "cells", "expected"),
    [
        ("rating", "Verdict Num", "4,5", Evidence.WORD),
        ("rating", "vote", "4,5", Evidence.NONE),
        ("rating", "IMDb Rating", "4,5", Evidence.AGAINST),
        ("rating", "Rating", "PG,R", Evidence.AGAINST),
        ("rating", "Rating", "", Evidence.AGAINST),
        ("movie", "Title", "1917,2012", Evidence.ROLE),
        ("movie", "Film Num", "1,2", Evidence.WORD),
        ("movie", "Film 2", "1,2", Evidence.NONE),
        ("movie", "Film genre", "Crime,Drama", Evidence.AGAINST),
        ("user", "Critic handle", "ada,bo", Evidence.WORD),
        ("user", "", "1995,2009", Evidence.AGAINST),
        ("user", "", "tt0113277,tt1049413", Evidence.AGAINST),
        ("user", "", "Crime|Drama,Crime|Drama", Evidence.AGAINST),
    ],
)
def test_get_evidence_header_and_cells_decide(role, header, cells, expected):
    get_evidence = getattr(column_scores, f"get_{role}_evidence")
    assert get_evidence(make_column(header, cells)) is expected


@pytest.mark.parametrize(
    ("text", "expected_column"),
    [
        ("user,movie,vote,overall / Ada,Heat,2,5 / Bo,Up,,4", "overall"),
        ("user,movie,vote,overall / Ada,Heat,2,5 / Bo,Up,3,4", "overall"),
        ("user,movie,value,x / Ada,Heat,20,5 / Bo,Up,3,4", "x"),
        ("user,movie,Stars,Thumbs / Ada,Heat,,2 / Bo,Up,,2", "Thumbs"),
        ("user,movie,rating,score / Ada,Heat,,2 / Bo,Up,,4", "score"),
        ("user,movie,rating,x / Ada,Heat,PG,2 / Bo,Up,R,4", "x"),
        ("user,movie,rating,x / Ada,Heat,9,2 / Bo,Up,8,4", "rating"),
    ],
)
def test_infer_plan_rival_rating_column_offers_likelier_first(text, expected_column):
    assert get_refusal_options(infer_plan, text)[0] == {"rating_column": expected_column}


@pytest.mark.parametrize(
    "text",
    [
        "user,movie,rating,x / Ada,Heat,5,2 / Bo,Up,,4 / Cy,Up,3,1",
        "user,movie,vote,plays / Ada,Heat,5,2 / Bo,Up,,4",
        "user,movie,vote,x / Ada,Heat,5,1 / Bo,Up,,1",
        "user,movie,My Rating,Overall / Ada,Heat,5,2 / Bo,Up,,4",
    ],
)
def test_infer_plan_weak_rival_keeps_labeled_rating_column(text):
    assert infer_plan(text).rating_column.index == 2


@pytest.mark.parametrize(
    ("text", "expected_options"),
    [
        (
            "Rater,Film Num,Film Text,Verdict / 1,1,Heat,5 / 1,2,Up,3 / 2,1,Heat,4 / 2,2,Up,1",
            make_assignment("Rater", "Film Text", "Verdict"),
        ),
        ("Ada,Heat,F,5 / Ada,Up,F,3 / Bo,Heat,M,4", make_assignment("1", "2", "4")),
        ("Heat,4 / Up,5", make_single_user("1", "2")),
        ("Heat,1995,4 / Up,2009,5", make_single_user("1", "3")),
        ("tt0113277,4,Heat,4.3,1995 / tt1049413,5,Up,3.9,1995", make_single_user("3", "2")),
        ("Film,Director,Note / Heat,Mann,4 / Ali,Mann,3", make_single_user("Film", "Note")),
        ("Title,Mine,IMDb Rating / Heat,4,8.3 / Up,5,8.1", {"ignore_column": ["IMDb Rating"]}),
        ("Title,Author,Rating / Emma,Austen,4 / Persuasion,Austen,5", {"user": "Me"}),
        ("movie,Pal,Stars / Heat,Ada,4 / Heat,Bo,5", {"user_column": "Pal"}),
        ("Title,Date / Heat,2026-01-01 / Up,2026-01-02", WATCHES),
        ("Title,Date,Device / Heat,2026-01-01,TV / Up,2026-01-02,Phone", WATCHES),
        ("Title,Date,Season,Episode / Lost,2026-01-01,1,2 / Lost,2026-01-02,3,1", WATCHES),
        ("user,movie,plays / Ada,Heat,1 / Ada,Up,3", WATCHES),
        ("user,movie_id,plays / Ada,7,1 / Ada,8,3", WATCHES),
        ("Ada,Heat,2026-01-01 / Ada,Up,2026-01-02", WATCHES | {"movie_column": "2"}),
        ("Name,Movie,Heat,Up / Ada,Jaws,5,3 / Bo,Her,4,2", {"ignore_column": ["Movie"]}),
        ("user_id,asin,title,text,rating / a,B1,Great,Fun,5", {"ignore_column": ["title"]}),
    ],
)
def test_infer_plan_ambiguous_layout_offers_plausible_choice_first(text, expected_options):
    assert get_refusal_options(infer_plan, text)[0] == expected_options


def test_infer_plan_one_unknown_number_offers_all_three_long_layouts():
    options = get_refusal_options(infer_plan, "Pal,Film,x / Ada,Heat,4 / Ada,Up,5 / Bo,Her,2")
    assert options[:2] == [make_assignment("Pal", "Film", "x"), make_single_user("Film", "x")]
    assert WATCHES in options


def test_infer_plan_title_constant_per_id_is_movie_title():
    plan = infer_plan("user,movie_id,title,review,rating / Ada,7,Heat,Fun,5 / Bo,7,Heat,Long,2")
    assert plan.movie_columns["title"].header == "title"


def test_infer_plan_word_columns_with_shared_labels_are_wide():
    plan = infer_plan("Movie,Ada,Bo / Heat,Good,Bad / Up,Bad,Fine")
    assert list(plan.wide_columns.values()) == ["Ada", "Bo"]


def test_infer_plan_complete_column_outside_sparse_block_offers_ignore_first():
    options = get_refusal_options(infer_plan, f"Name,Cohort,Team,Heat,Up,Jaws / {COHORT_ROWS}")
    assert options == [{"ignore_column": ["Cohort"]}, {"keep_column": ["Cohort"]}]


def test_infer_plan_varied_column_outside_complete_block_offers_keep_first():
    text = "Name,Heat,Up,Notes,Jaws / Ada,5,3,a,1 / Bo,4,3,b,5 / Cy,1,2,c,4 / Di,2,5,d,2"
    assert get_refusal_options(infer_plan, text)[0] == {"keep_column": ["Jaws"]}


@pytest.mark.parametrize(
    ("rows", "stored_titles"),
    [(COHORT_ROWS, ["Alien"]), (COHORT_ROWS.replace("Bo,2", "Bo,"), [])],
    ids=["stored title", "incomplete"],
)
def test_infer_plan_stored_or_incomplete_column_outside_block_is_movie(rows, stored_titles):
    text = f"Name,Alien,Team,Heat,Up,Jaws / {rows}"
    plan = infer_plan(text, make_name_counter(movie=stored_titles))
    assert list(plan.wide_columns.values()) == ["Alien", "Heat", "Up", "Jaws"]


def test_infer_plan_keys_that_seldom_repeat_offers_wide_format_first():
    rows = [f"Ada {letter},Town {letter},4,2" for letter in "abcdefghijklmnopqrs"]
    text = " / ".join(["Name,Home,Heat,Up", *rows, "Ada a,Town b,1,5"])
    assert get_refusal_options(infer_plan, text)[0] == {"ignore_column": ["Home"]}
