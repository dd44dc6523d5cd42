"""The content of the picks page."""

from pathlib import Path

import pytest

import pgrec
from tests.support.database import run_sql
from tests.support.loading import write_file
from tests.support.picks import (
    extract_text,
    list_figure_rows,
    list_texts,
    render_sections,
    store_film_club,
)
from tests.support.processes import run_cli


def test_picks_of_one_user_follow_recommend_and_never_repeat(db):
    store_film_club(db)
    sections = render_sections(db, 1)
    recommendations = db.recommend(1, 10)
    titles = list_texts(sections["top-picks"], "title")
    assert titles == [row.label for row in recommendations]
    reasons = list_texts(sections["top-picks"], "reason")
    explained = [
        pair for pair in zip(recommendations, reasons, strict=True) if pair[0].because_label
    ]
    assert explained
    for row, reason in explained:
        assert reason == f"Because you liked {row.because_label}"
    predictions = list_texts(sections["top-picks"], "prediction")
    assert [text.split()[1] for text in predictions] == [
        f"{row.predicted_rating:.1f}" for row in recommendations
    ]
    titles += list_texts(sections["genre-rows"], "title")
    assert len(set(titles)) == len(titles) == 26


def test_taste_charts_count_ratings_and_watches_once(db):
    run_sql(
        db,
        """INSERT INTO users (name) VALUES ('Ada'), ('Bo');
           INSERT INTO movies (title, release_year, genres) VALUES
               ('Heat', 1995, '{Crime,Drama}'), ('Fargo', 1996, '{Crime}'), ('Up', 2009, '{Family}'),
               ('Alien', 1979, '{Horror}'), ('Undated', NULL, '{}');
           INSERT INTO ratings (user_id, movie_id, rating)
           VALUES (1, 1, 5), (1, 2, 4), (1, 4, 2), (2, 1, 1), (2, 5, 3);
           INSERT INTO watches (user_id, movie_id) VALUES (1, 1), (1, 3)""",
    )
    db.refresh()
    taste = render_sections(db, "Ada")["taste"]
    assert "average rating is 3.7 of 5" in taste
    assert list_figure_rows(taste, "genres") == [
        ["Crime", "2", "★4.5"],
        ["Drama", "1", "★5.0"],
        ["Family", "1"],
        ["Horror", "1", "★2.0"],
    ]
    assert list_figure_rows(taste, "decades") == [
        ["1", "1970s", "★2.0"],
        ["1980s"],
        ["2", "1990s", "★4.5"],
        ["1", "2000s"],
    ]
    assert list_figure_rows(taste, "ratings") == [["1"], ["1", "2"], ["3"], ["1", "4"], ["1", "5"]]
    assert list_texts(taste, "title") == ["Heat (1995)", "Fargo (1996)", "Up (2009)"]


@pytest.mark.once
def test_rating_chart_on_wide_scale_has_eleven_bins(db):
    db.load(write_file("user,movie,rating\nAda,Heat,97\nAda,Up,42\nBo,Up,0\n"), scale="0-100")
    rows = list_figure_rows(render_sections(db, "Ada")["taste"], "ratings")
    assert len(rows) == 11
    assert [row for row in rows if len(row) == 2] == [["1", "40"], ["1", "100"]]


def test_group_page_follows_recommend_group_and_similar_users(db):
    store_film_club(db)
    sections = render_sections(db, [1, 2, 3])
    expected_titles = [row.label for row in db.recommend_group([1, 2, 3], 10)]
    assert list_texts(sections["top-picks"], "title") == expected_titles
    pairs = run_sql(
        db,
        """SELECT member.name, other.name, similarity
           FROM users AS member, similar_users(member.user_id, 3, among => '{1,2,3}') AS other
           WHERE member.user_id < other.user_id ORDER BY similarity DESC""",
    )
    featured_names = list_texts(sections["agreement"], "pair-names")
    for text, (first, second, similarity) in zip(featured_names, pairs[::2], strict=True):
        assert text == f"M{first} M{second}"  # each name follows its avatar's initial
        assert f"{similarity:+z.2f}".replace("-", "−") in sections["agreement"]
    assert sections["agreement"].count("--strength") == 6
    assert len(list_texts(sections["member-picks"], "title")) == 9

    large_group_section = render_sections(db, range(1, 15))["agreement"]
    assert len(list_figure_rows(large_group_section, "matches")) == 14


@pytest.mark.once
def test_group_that_has_seen_every_movie_gets_movies_new_to_some(survey_db):
    sections = render_sections(survey_db, ["Das", "Anush"])
    titles, reasons = (list_texts(sections["top-picks"], name) for name in ("title", "reason"))
    reasons_by_title = dict(zip(titles, reasons, strict=True))
    assert reasons_by_title["Barbie (2023)"] == "New to Anush"
    assert "Avatar The Way of Water (2022)" not in reasons_by_title
    assert "with 1 movie in common" in extract_text(sections["agreement"])
    assert "genre-rows" not in sections


@pytest.mark.once
def test_pair_shows_movies_of_agreement_and_disagreement(survey_db):
    text = extract_text(render_sections(survey_db, ["Prakash", "Mihir"])["agreement"])
    assert "1 of 2 movies that both rated" in text
    assert "The Holdovers (2023)" in text
    assert "Dune Part Two (2024) Prakash gave it 5, and Mihir gave it 3." in text


@pytest.mark.once
def test_page_discloses_no_other_user_key_or_address(survey_db):
    run_sql(
        survey_db,
        """UPDATE users SET external_id = 'email:0123abcd' || user_id WHERE true;
           UPDATE users SET name = 'Arpi <arpi@example.org>' WHERE name = 'Arpi';
           INSERT INTO users (user_id, name) VALUES (987654321, NULL), (987654322, 'Arpi')""",
    )
    group = ["Das", "Arpi <arpi@example.org>", 987654321, 987654322]
    page = survey_db.report(user=group).read_text("utf-8")
    for name in ("Das", "Arpi 2", "Viewer 3", "Arpi 4"):
        assert f"<bdi>{name}</bdi>" in page
    private_texts = ["Prakash", "Anush", "Mihir", "0123abcd", "example.org", "98765432", "://"]
    assert [text for text in [*private_texts, survey_db.target.name] if text in page] == []


@pytest.mark.once
def test_user_without_name_or_ratings_gets_picks_without_taste(survey_db):
    run_sql(survey_db, "INSERT INTO users (user_id) VALUES (100), (101)")
    sections = render_sections(survey_db, 100)
    assert list(sections) == ["header", "top-picks"]
    assert "Your picks You have not rated or watched" in extract_text(sections["header"])
    assert len(list_texts(sections["top-picks"], "title")) == 6
    assert list_texts(sections["top-picks"], "prediction") == []
    assert "No two of you" in render_sections(survey_db, [100, 101])["agreement"]


@pytest.mark.once
def test_watch_only_database_mentions_no_rating(db):
    watches = ["Ada,Heat", "Ada,Up", "Bo,Heat", "Bo,Fargo", "Cy,Heat", "Cy,Fargo", "Cy,Alien"]
    db.load(write_file("\n".join(["user,movie", *watches])), watches=True)
    for user in ("Ada", ["Ada", "Bo"]):
        text = extract_text("".join(render_sections(db, user).values()))
        assert "Alien" in text
        assert [word for word in ("★", "liked", "rating", "rated") if word in text] == []


@pytest.mark.once
def test_invalid_argument_raises_error_and_writes_nothing(survey_db):
    for arguments, message in (
        ({"user": []}, "from 1 to 50 users, not 0"),
        ({"user": range(51)}, "from 1 to 50 users, not 51"),
        ({"user": "Dass"}, 'Did you mean "Das"'),
        ({"user": 999}, 'no user "999"'),
        ({"user": 1.5}, "must be an id or a name"),
        ({"user": "Das", "split": "random"}, "Omit --split or --user"),
        ({"user": "Das", "output": "."}, "such as picks.html"),
    ):
        with pytest.raises((pgrec.InputError, pgrec.NotFoundError), match=message):
            survey_db.report(**arguments)
    assert list(Path().glob("*.html")) == []


@pytest.mark.once
def test_report_command_takes_group_in_either_form(survey_db):
    run_cli(survey_db, "report", "--user", "Das", "Arpi", "--user", "das")
    assert "<title>Picks for Das and Arpi</title>" in Path("picks.html").read_text("utf-8")
    assert not Path("report.html").exists()
    assert "Put --user before" in run_cli(survey_db, "report", "Das", ok=False).stderr
