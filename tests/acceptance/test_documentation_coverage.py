"""The docs cover every command, view and setting, and their links resolve."""

import re

import typer

import pgrec
from pgrec.cli import app
from tests.support.constants import ROOT, VIEWS

COMMANDS = typer.main.get_command(app).commands
COMMANDS_WITHOUT_METHOD = ("demo", "server")
MAX_README_WORDS = 1000
TEXT_SETTINGS = ("model", "bias_method")
SETTINGS_CONSTRAINTS_QUERY = """
    SELECT conname FROM pg_constraint WHERE conrelid = 'pgrec.settings'::regclass"""
SETTINGS_DEFAULTS_QUERY = """
    SELECT column_name::text, column_default::text FROM information_schema.columns
    WHERE table_schema = 'pgrec' AND table_name = 'settings'
"""


def read_page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def test_commands_in_help_and_cli_page_are_all_documented():
    for name, command in COMMANDS.items():
        assert f"`pgrec {name}" in read_page("cli.md")
        assert "Example" in command.help, name


def test_commands_on_database_each_have_client_method():
    for name in COMMANDS:
        assert name in COMMANDS_WITHOUT_METHOD or hasattr(pgrec.Client, name.replace("-", "_"))


def test_views_in_sql_page_are_all_documented():
    assert [view for view in VIEWS if f"`{view}`" not in read_page("sql.md")] == []


def parse_settings_tables():
    """Return the cells (range, default) of each setting in the models page, by name."""
    section = read_page("models.md").partition("## Settings")[2]
    rows = re.findall(r"(?m)^\| `(\w+)` \| .+ \| (.+) \| `?([\w.]+)`? \|$", section)
    return {name: (value_range, default) for name, value_range, default in rows}


def test_settings_in_models_page_have_schema_ranges_and_defaults(db):
    documented_settings = parse_settings_tables()
    assert documented_settings.keys() == {row.name for row in db.config()}
    with db.connection() as conn:
        constraint_names = [name for (name,) in conn.execute(SETTINGS_CONSTRAINTS_QUERY)]
        defaults = dict(conn.execute(SETTINGS_DEFAULTS_QUERY).fetchall())
    for name, (value_range, default) in documented_settings.items():
        assert defaults[name] in (default, f"'{default}'::text"), name
        if name not in TEXT_SETTINGS:
            assert f"{name} must be from {value_range.replace(',', '')}" in constraint_names


def test_readme_word_count_is_below_limit():
    assert len((ROOT / "README.md").read_text("utf-8").split()) < MAX_README_WORDS


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_relative_links_and_anchors_in_every_page_resolve():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\(([^#):]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in list_anchors(target), (page.name, path, anchor)
