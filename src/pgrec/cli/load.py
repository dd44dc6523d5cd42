"""The command `load`. It has one parameter for each field of `pgrec.loading.options.Options`."""

import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer
from typer import Argument, Option

from pgrec.cli.load_prompts import confirm_replace, prompt_for_interpretation
from pgrec.cli.options import Db, open_client
from pgrec.common.errors import InputError
from pgrec.common.terminal import print_stderr
from pgrec.common.text import escape_control_characters
from pgrec.loading.ambiguity import Refusal
from pgrec.loading.options import DEFAULTS
from pgrec.loading.summary import LoadReport

app = typer.Typer(add_completion=False)


@app.command("load")
def run_load(
    context: typer.Context,
    sources: Annotated[
        list[str],
        Argument(metavar="SOURCE", help="Files, a directory, a zip file or a database URL."),
    ],
    scale: Annotated[
        str | None,
        Option(
            metavar="LOW-HIGH",
            help="The rating scale, such as 0.5-5. A database with no ratings adopts it.",
        ),
    ] = None,
    from_scale: Annotated[
        str | None,
        Option(metavar="LOW-HIGH", help="The file's scale, which is mapped onto the database's."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Report what would be stored, and store nothing.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="First delete all users and movies, with their ratings.")
    ] = False,
    watches: Annotated[
        bool, Option("--watches", help="Store each row as a watch, without a rating.")
    ] = False,
    no_refresh: Annotated[bool, Option("--no-refresh", help="Do not refresh the model.")] = False,
    query: Annotated[
        str | None, Option(metavar="SQL", help="The query to run on a source database.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The workbook sheet to read. Default: the first.")
    ] = None,
    user: Annotated[
        str | None,
        Option(metavar="NAME", help="The user of all rows, if no column identifies one."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="A cell value that means no rating. Repeatable."),
    ] = None,
    labels: Annotated[
        str | None,
        Option(metavar="PAIRS", help="The rating for each text label: Bad=1,Fine=3,Great=5."),
    ] = None,
    ignore_column: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to skip: a header, 4 or 4-80. Repeatable."),
    ] = None,
    keep_column: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to read as ratings. Repeatable."),
    ] = None,
    ignore_row: Annotated[
        list[str] | None, Option(metavar="LINE", help="A line to skip: 5 or 5-9. Repeatable.")
    ] = None,
    keep_row: Annotated[
        list[str] | None,
        Option(metavar="LINE", help="A line to read as data, not as a summary. Repeatable."),
    ] = None,
    header_row: Annotated[
        str | None, Option(metavar="LINE", help="The line number of the header, or 0 for none.")
    ] = None,
    on_duplicate: Annotated[
        str | None,
        Option(
            metavar="last|separate",
            help="Treat a duplicate as one user whose last answer counts, or as separate users.",
        ),
    ] = None,
    date_order: Annotated[
        str | None, Option(metavar="dmy|mdy", help="The field order of a date such as 01/02/2026.")
    ] = None,
    user_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The header or number of the user column.")
    ] = None,
    movie_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The header or number of the movie column.")
    ] = None,
    rating_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The header or number of the rating column.")
    ] = None,
    time_column: Annotated[
        str | None, Option(metavar="COLUMN", help="The header or number of the timestamp column.")
    ] = None,
    attribute_column: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to store in the movies' attributes. Repeatable."),
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, such as cp1251.")
    ] = None,
    same_ids: Annotated[
        bool, Option("--same-ids", help="The file's ids are the ids of this database.")
    ] = False,
    new_ids: Annotated[
        bool, Option("--new-ids", help="Store the file's ids as external_id, and generate new ids.")
    ] = False,
    exact_titles: Annotated[
        bool, Option("--exact-titles", help="Match only equal titles, years and ids.")
    ] = False,
    keep_extras: Annotated[
        bool, Option("--keep-extras", help="Also load episodes, games, trailers and previews.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Skip the confirmation prompt of --replace.")
    ] = False,
    db: Db = None,
) -> None:
    """Load ratings in one transaction, then refresh the model.

    \b
    Examples:
      pgrec load responses.xlsx --dry-run
      pgrec load ml-latest-small.zip --scale 0.5-5
      pgrec load letterboxd-export.zip --user Ada
      pgrec load postgresql://me@localhost/shop
    """
    # context.params holds the value of every parameter above.
    options = _extract_load_options(context.params)
    if replace:
        confirm_replace(db, dry_run=dry_run, is_confirmed=yes)
    report = _load_with_prompts(db or context.find_root().params["db"], sources, options)
    print("\n".join(map(escape_control_characters, report.format_lines())), flush=True)
    if not (dry_run or report.refreshed):
        print_stderr("The model was not refreshed. Run `pgrec refresh` to refit it.")


def _extract_load_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments of `Client.load` that the command line specified."""
    values = {**parameters, "refresh": not parameters["no_refresh"]}
    return {
        name: values[name]
        for name, default in DEFAULTS.items()
        if values[name] not in (None, [], default)
    }


def _load_with_prompts(db: str | None, sources: list[str], options: dict[str, Any]) -> LoadReport:
    """Load sources. At a terminal, let the user resolve each Refusal and then retry."""
    while True:
        try:
            with open_client(db) as client:
                return client.load(*sources, **options)
        except Refusal as refusal:
            if not (refusal.readings and sys.stdin.isatty() and sys.stderr.isatty()):
                raise
            options = options | prompt_for_interpretation(refusal)


def parse_load_options(arguments: Sequence[str]) -> dict[str, Any]:
    """Convert options of `pgrec load` to keyword arguments of `Client.load`, without loading.

    Raise InputError if arguments has a usage error, a source or --db. --yes is ignored.
    """
    hint = "`pgrec load --help` lists the options."
    command = typer.main.get_command(app)
    try:
        # The command requires a source, so a placeholder precedes the options.
        context = command.make_context("load", ["SOURCE", *arguments], help_option_names=[])
    except typer.TyperException as error:
        raise InputError(f"{error.format_message().removesuffix('.')}. {hint}") from None
    _, *unexpected_arguments = context.params["sources"]
    if context.params["db"] is not None:
        unexpected_arguments.append("--db")
    if unexpected_arguments:
        raise InputError(f"Unexpected arguments: {' '.join(unexpected_arguments)}. {hint}")
    return _extract_load_options(context.params)
