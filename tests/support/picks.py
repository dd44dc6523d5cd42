"""Reading a picks page, and a small data set for it."""

import html
import re

from tests.support.database import run_sql


def extract_text(markup):
    """Return the text of an HTML fragment, with single spaces."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def render_sections(db, user):
    """Write the page of user, and return the markup of its header and sections by id."""
    page = db.report(user=user).read_text("utf-8")
    sections = dict(re.findall(r'<section id="([\w-]+)">(.*?)</section>', page, re.DOTALL))
    return {"header": re.search(r"<header>(.*?)</header>", page, re.DOTALL)[1], **sections}


def list_texts(markup, class_name):
    """Return the text of each paragraph of a class."""
    paragraphs = re.findall(rf'<p class="{class_name}">(.*?)</p>', markup, re.DOTALL)
    return [extract_text(paragraph) for paragraph in paragraphs]


def list_figure_rows(markup, figure_id):
    """Return the words of each list item in a figure."""
    figure = re.search(rf'<figure id="{figure_id}">(.*?)</figure>', markup, re.DOTALL)[1]
    items = re.findall(r"<li.*?</li>", figure, re.DOTALL)
    return [extract_text(item.replace("<", " <")).split() for item in items]


def store_film_club(db):
    """Store 14 users with ids from 1, each of whom rates a third of 60 movies."""
    run_sql(
        db,
        """INSERT INTO users (name) SELECT 'Member' || chr(64 + i) FROM generate_series(1, 14) AS i;
           INSERT INTO movies (title, release_year, genres)
           SELECT 'Movie ' || i, 1920 + i * 7 % 100, ARRAY['Genre' || i % 5, 'Genre' || 5 + i % 4]
           FROM generate_series(1, 60) AS i;
           INSERT INTO ratings (user_id, movie_id, rating)
           SELECT user_id, movie_id, 1 + (user_id * movie_id + movie_id / 3) % 5 FROM users, movies
           WHERE (movie_id + user_id * 2) % 30 < 10 AND (movie_id <= 30 OR user_id > 12);
           UPDATE settings SET model = 'personal' WHERE true""",
    )
    db.refresh()
