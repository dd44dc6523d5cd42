"""Rules for tables with a rating per cell: orientation, row labels and column classification."""

import pytest

from pgrec.loading.inference.wide_format import (
    column_rules,
    long_format_checks,
    orientation,
    row_labels,
)
from pgrec.loading.inference.wide_format.column_evidence import (
    collect_evidence,
    estimate_max_rating,
    is_numeric_column,
)
from pgrec.loading.inference.wide_format.column_rules import Ambiguous, Decision
from pgrec.loading.inference.wide_format.header_patterns import find_outlier_columns
from pgrec.loading.inference.wide_format.orientation import Axes, RowKind
from tests.support.sheets import (
    get_headers,
    get_refusal_options,
    infer_plan,
    make_column,
    make_name_counter,
    make_sheet,
)

NO_ORIENTATION_EVIDENCE = "x,A,B / C,5,3 / D,1,4"
ORIENTATION_CASES = [
    (orientation.orient_by_years, "x,A,B / Heat (1995),5,3", RowKind.MOVIES),
    (orientation.orient_by_years, "x,Heat (1995),B / C,5,3", RowKind.USERS),
    (orientation.orient_by_header_text, "x,a@example.org,B / C,5,3", RowKind.MOVIES),
    (orientation.orient_by_header_text, "x,Rate [Heat],Rate [Up] / C,5,3", RowKind.USERS),
    (orientation.orient_by_stored_names, "x,Ada,B / C,5,3", RowKind.MOVIES),
    (orientation.orient_by_stored_names, "x,Jaws,B / C,5,3", RowKind.USERS),
    (orientation.orient_by_movie_attributes, "Name,Year,B / C,1995,3", RowKind.MOVIES),
    (orientation.orient_by_survey_columns, "Name,A,B / C,5,3", RowKind.USERS),
    (orientation.orient_by_survey_columns, "x,y,B / C,2026-01-05 10:00,3", RowKind.USERS),
]

# Each table's last column is the one that the rule classifies.
COLUMN_CASES = [
    (column_rules.accept_explicit_ratings, "Name,Up,Heat (1995) / Ada,5,55", Decision.RATINGS),
    (column_rules.accept_explicit_ratings, "Name,Rate [Up],Rate [Heat] / Ada,5,", Decision.RATINGS),
    (column_rules.classify_aggregate, "Name,Up,Heat,Total / Ada,5,3,8 / Bo,4,2,6", Decision.IGNORE),
    (column_rules.classify_aggregate, "Name,Up,Heat,Moy / Ada,5,2,3.5 / Bo,1,2,1.5", Ambiguous),
    (column_rules.ignore_metadata, "Q1,Q2,Status / Your name,Up,Status / Ada,5,1", Decision.IGNORE),
    (column_rules.ignore_row_numbers, "Name,Up,id / Ada,5,1 / Bo,3,2", Decision.IGNORE),
    (column_rules.classify_off_scale, "Name,Up,Age / Ada,5,41", Decision.IGNORE),
    (column_rules.classify_off_scale, "Name,Up,Heat / Ada,5,41", Ambiguous),
    (column_rules.ignore_known_attribute, "Name,Up,Age / Ada,5,3 / Bo,3,41", Decision.IGNORE),
    (
        column_rules.ignore_unrelated_question,
        "Name,Rate [Up],Rate [Heat],How many pets? / Ada,5,3,1",
        Decision.IGNORE,
    ),
    (column_rules.flag_non_title_header, "Name,Up,Rank / Ada,5,3", Ambiguous),
    (column_rules.flag_movie_attribute, "Movie,Ada,Season / Lost,5,3", Ambiguous),
    (column_rules.flag_row_counter, "Name,Up,Heat / Ada,5,1 / Bo,3,2 / Cy,1,3 / Di,1,4", Ambiguous),
    (column_rules.flag_constant, "Name,Up,Heat" + " / Ada,5,2 / Bo,3,2" * 5, Ambiguous),
    (column_rules.flag_outlier, "Name,Up (2009),Her (2013),Semester / Ada,5,3,2", Ambiguous),
    (column_rules.ignore_non_title_text, "Name,Up,Comments / Ada,5,Fun", Decision.IGNORE),
    (column_rules.accept_possible_ratings, "Name,Up,Heat / Ada,5,Not seen", Decision.RATINGS),
    (column_rules.accept_possible_ratings, "Name,Up,Heat / Ada,Good,Bad", Decision.RATINGS),
    (column_rules.flag_unparsable_numbers, "Name,Up,Heat / Ada,5,3-Apr", Ambiguous),
]


def make_axes(text):
    sheet = make_sheet(text)
    return Axes(sheet, sheet.columns[0], make_name_counter(movie=["Jaws"], user=["Ada"]))


def apply_rule_to_last_column(rule, text):
    sheet = make_sheet(text)
    header_kind = "user" if sheet.has_movie_column else "movie"
    table = collect_evidence(sheet, sheet.columns[1:], sheet.columns[:1], header_kind)
    return rule(sheet.columns[-1], table)


@pytest.mark.parametrize(("rule", "text", "expected"), ORIENTATION_CASES)
def test_orientation_rule_with_evidence_decides_and_otherwise_abstains(rule, text, expected):
    assert rule(make_axes(text)) is expected
    assert orientation.infer_row_kind(make_axes(text)) is expected
    assert rule(make_axes(NO_ORIENTATION_EVIDENCE)) is None


def test_infer_row_kind_no_evidence_offers_both_orientations():
    options = get_refusal_options(orientation.infer_row_kind, make_axes(NO_ORIENTATION_EVIDENCE))
    assert options == [{"user_column": "x"}, {"movie_column": "x"}]


@pytest.mark.parametrize(("rule", "text", "expected"), COLUMN_CASES)
def test_column_rule_with_evidence_returns_verdict(rule, text, expected):
    verdict = apply_rule_to_last_column(rule, text)
    if expected is Ambiguous:
        assert isinstance(verdict, Ambiguous)
    else:
        assert verdict is expected


@pytest.mark.parametrize("rule", column_rules.COMMON_RULES + column_rules.NUMERIC_RULES)
def test_numeric_rule_ordinary_ratings_abstains(rule):
    assert apply_rule_to_last_column(rule, "Name,Up,Heat / Ada,5,2 / Bo,3,4 / Cy,1,4") is None


@pytest.mark.parametrize("rule", column_rules.TEXT_RULES)
def test_text_rule_free_text_beside_ratings_abstains(rule):
    assert apply_rule_to_last_column(rule, "Name,Up,Major / Ada,5,Math / Bo,3,Art") is None


def test_rule_lists_every_rule_has_a_test_case():
    tested_rules = {rule for rule, _, _ in ORIENTATION_CASES + COLUMN_CASES}
    assert tested_rules == {
        *orientation.ORIENTATION_RULES,
        *column_rules.COMMON_RULES,
        *column_rules.NUMERIC_RULES,
        *column_rules.TEXT_RULES,
    }


def test_classify_column_ambiguous_header_is_stored_title_is_accepted():
    text = "Name,Up,Rank / Ada,5,3"
    assert get_refusal_options(infer_plan, text) == [
        {"ignore_column": ["Rank"]},
        {"keep_column": ["Rank"]},
    ]
    plan = infer_plan(text, make_name_counter(movie=["Rank"]))
    assert list(plan.wide_columns.values()) == ["Up", "Rank"]


def test_is_numeric_column_varied_text_is_false():
    assert is_numeric_column(make_column("Up", "4" + ",Pas vu" * 5), number_count=1)
    assert not is_numeric_column(make_column("Up", "4,a,b,c,d"), number_count=1)


def test_estimate_max_rating_all_medians_large_returns_hundred():
    assert estimate_max_rating(5, [[3, 4], [70, 80]]) == 10
    assert estimate_max_rating(5, [[30, 40], [70, 80]]) == 100


@pytest.mark.parametrize(
    ("headers", "label_index", "expected"),
    [
        ("Name,Q 1,Q 2,Q 3,Q 4,Kino", 0, ["Kino"]),
        ("Kino,Name,Up,Her", 1, ["Kino"]),
        ("Name,Toy Story 2,Toy Story 3,Up", 0, []),
    ],
)
def test_find_outlier_columns_minority_is_returned(headers, label_index, expected):
    columns = [make_column(header, "Ada", index) for index, header in enumerate(headers.split(","))]
    label_column = columns.pop(label_index)
    assert [column.header for column in find_outlier_columns(columns, [label_column])] == expected


def test_find_template_titles_two_templates_offers_each_and_both():
    text = "Name,Films [Heat],Films [Up],Snacks [Nuts],Snacks [Pop] / Ada,5,3,2,1"
    assert get_refusal_options(infer_plan, text) == [
        {"ignore_column": ["Snacks"]},
        {"ignore_column": ["Films"]},
        {"keep_column": ["Films", "Snacks"]},
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name,Email,Up / Ada,a@example.org,5", {"name": "Name", "email": "Email"}),
        ("Username,Name,Up / a@example.org,Ada,5", {"name": "Name", "email": "Username"}),
        ("user,Up / 17,5", {"id": "user"}),
        ("Participant,Up / 17,5", {"row_number": "Participant"}),
        (
            "Respondent ID,Nimi,Up / 11840001,Ada,5",
            {"respondent": "Respondent ID", "display_name": "Nimi"},
        ),
        ("Heat,Up,Name,Major / 5,3,4,Art", {}),
    ],
)
def test_find_respondent_columns_header_and_cells_decide_field(text, expected):
    assert get_headers(row_labels.find_respondent_columns(make_sheet(text))) == expected


def test_find_display_name_column_duplicates_without_key_raises_refusal():
    sheet = make_sheet("Nimi,Up / Ada,5 / Ada,3 / Bo,1")
    assert row_labels.find_display_name_column(sheet, has_user_key=True).header == "Nimi"
    options = get_refusal_options(row_labels.find_display_name_column, sheet, has_user_key=False)
    assert options == [{"ignore_column": ["Nimi"]}, {"user_column": "Nimi"}]


def test_infer_wide_plan_title_column_makes_headers_users():
    plan = infer_plan("Movie,Year,Ada,Bo / Heat,1995,5,2 / Up,2009,3,4")
    assert get_headers(plan.movie_columns) == {"title": "Movie", "year": "Year"}
    assert list(plan.wide_columns.values()) == ["Ada", "Bo"]


def test_infer_wide_plan_users_and_titles_raises_refusal():
    options = get_refusal_options(infer_plan, "Movie,Member,Ada,Bo / Heat,Ada,5,3 / Up,Bo,4,2")
    assert options[:2] == [
        {"movie_column": "Movie", "ignore_column": ["Member"]},
        {"ignore_column": ["Movie"]},
    ]


def test_reject_single_rating_column_without_year_raises_refusal():
    long_format_checks.reject_single_rating_column(make_sheet("Name,Up (2009) / Ada,5"))
    options = get_refusal_options(
        long_format_checks.reject_single_rating_column, make_sheet("Name,Up / Ada,5")
    )
    assert options[0] == {"keep_column": ["Up"]}


def test_reject_composite_key_distinct_pairs_in_nine_rows_raises_refusal():
    rows = [
        f"{name},{title},4,2" for name in ("Ada", "Bo", "Cy") for title in ("Heat", "Up", "Her")
    ]
    long_format_checks.reject_composite_key(make_sheet(" / ".join(["a,b,c,d", *rows[:8]])))
    options = get_refusal_options(
        long_format_checks.reject_composite_key, make_sheet(" / ".join(["a,b,c,d", *rows]))
    )
    assert options[-1] == {"ignore_column": ["a", "b"]}
