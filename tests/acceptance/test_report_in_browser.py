from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.database import run_sql
from tests.support.picks import store_film_club
from tests.support.processes import require_executable

MARKUP_TITLES = ["<b>x</b>", "$9.99 or $5", "千と千尋 & </svg><script>alert(1)</script>"]
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update"]
PHONE_WIDTH = 375

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=require_executable("chromium"), args=CHROMIUM_FLAGS
        )


@contextmanager
def open_offline_page(browser, path, **options):
    """Yield a page that shows the file at path, and assert that it requested nothing else."""
    file_url = path.absolute().as_uri()
    requested_urls = []
    with browser.new_page(**options) as page:
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(file_url)
        yield page
    assert [url for url in requested_urls if not url.startswith("data:")] == [file_url]


def test_report_with_markup_in_titles_renders_offline_as_text(survey_db, browser):
    for movie_id, title in enumerate(MARKUP_TITLES, 1):
        run_sql(survey_db, "UPDATE movies SET title = %s WHERE movie_id = %s", [title, movie_id])
    with open_offline_page(browser, survey_db.report("report.html")) as page:
        plots = page.locator("figure svg").all()
        assert len(plots) == 8
        for plot in plots:
            assert plot.bounding_box()["height"] > 200
            assert plot.locator("path").count() > 4
        labels = page.locator("#movie-biases text").all_text_contents()
        assert {"<b>x</b> (2024)", "$9.99 or $5 (2023)"} <= set(labels)
        assert all(title in page.locator("table").first.inner_text() for title in MARKUP_TITLES)
        assert page.locator("b, script").count() == 0
        with page.expect_download() as download:
            page.locator("#curve a").click()
        assert Path(download.value.path()).read_text("utf-8").startswith("<svg")


@pytest.mark.parametrize("group_size", [1, 12])
def test_picks_page_with_markup_fits_phone_and_renders_as_text(db, browser, group_size):
    store_film_club(db)
    markup = '"><b>[REC]</b> $9.99 {{ 1 }} </title><script>alert(1)</script>' + "W" * 60
    run_sql(db, "UPDATE users SET name = %s || name WHERE user_id = 1", [markup])
    run_sql(db, "UPDATE movies SET title = %s || title, genres[1] = %s || genres[1]", [markup] * 2)
    path = db.report(user=range(1, group_size + 1))
    with open_offline_page(browser, path, viewport={"width": PHONE_WIDTH, "height": 700}) as page:
        assert page.locator("b, script").count() == 0
        for selector in ("header", "#top-picks", "#genres", "#favorites", "#genre-rows"):
            assert markup in page.locator(selector).text_content()
        assert (markup if group_size < 12 else "the 12 of you") in page.title()
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE_WIDTH
        assert page.locator("#genres .bar").first.bounding_box()["width"] > 50
        assert page.locator("#matrix tr").count() == (13 if group_size == 12 else 0)


def test_picks_page_in_dark_mode_has_light_text_on_dark_background(survey_db, browser):
    with open_offline_page(browser, survey_db.report(user="Das"), color_scheme="dark") as page:
        text_channels, background_channels = page.evaluate(
            "['color', 'backgroundColor'].map(name => "
            "getComputedStyle(document.body)[name].match(/[0-9]+/g).map(Number))"
        )
    assert min(text_channels) > 200
    assert max(background_channels) < 50
