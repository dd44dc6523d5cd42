"""The commands `follow` and `unfollow`."""

from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from pgrec.cli import options
from pgrec.common.terminal import print_stderr

app = typer.Typer()

Table = Annotated[str, Argument(help="A table in the same database, such as app.reviews.")]


def _make_column_option(content: str) -> Any:
    return Option(metavar="COLUMN", help=f"The column of {content}.")


@app.command("follow")
def follow_table(
    kind: Annotated[
        Literal["users", "movies", "ratings", "watches", "dismissals"],
        Argument(help="What the table's rows are."),
    ],
    table: Table,
    where: Annotated[
        str | None, Option(metavar="SQL", help="A row condition, such as 'deleted_at IS NULL'.")
    ] = None,
    user_column: Annotated[str | None, _make_column_option("user keys")] = None,
    movie_column: Annotated[str | None, _make_column_option("movie keys")] = None,
    rating_column: Annotated[str | None, _make_column_option("ratings")] = None,
    time_column: Annotated[str | None, _make_column_option("timestamps")] = None,
    name_column: Annotated[str | None, _make_column_option("user names")] = None,
    title_column: Annotated[str | None, _make_column_option("titles")] = None,
    year_column: Annotated[str | None, _make_column_option("release years")] = None,
    genres_column: Annotated[str | None, _make_column_option("genres")] = None,
    attribute_column: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column to copy into the movies' attributes. Repeatable."),
    ] = None,
    scale: options.Scale = None,
    same_ids: Annotated[
        bool, Option("--same-ids", help="The table's keys are the ids that pgrec has stored.")
    ] = False,
    new_ids: Annotated[
        bool, Option("--new-ids", help="The table's keys are unrelated to the stored ids.")
    ] = False,
    prune: Annotated[
        bool, Option("--prune", help="Delete the stored rows whose keys the table lacks.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be created.")] = False,
    no_refresh: Annotated[bool, Option("--no-refresh", help="Do not refit the model.")] = False,
    db: options.Db = None,
) -> None:
    """Copy an application's table, and apply its later changes as they commit.

    \b
    Examples:
      pgrec follow users app.members --where 'deleted_at IS NULL'
      pgrec follow movies app.films --attribute-column language
      pgrec follow ratings app.reviews --rating-column stars --scale 0.5-5
    """
    with options.open_client(db) as client:
        report = client.follow(
            kind,
            table,
            where=where,
            attribute_column=attribute_column,
            scale=scale,
            same_ids=same_ids,
            new_ids=new_ids,
            prune=prune,
            dry_run=dry_run,
            refresh=not no_refresh,
            user_column=user_column,
            movie_column=movie_column,
            rating_column=rating_column,
            time_column=time_column,
            name_column=name_column,
            title_column=title_column,
            year_column=year_column,
            genres_column=genres_column,
        )
    print_stderr("\n".join(report.outcome) or "Dry run: nothing was created.")


@app.command("unfollow")
def unfollow_table(table: Table, db: options.Db = None) -> None:
    """Drop the objects that follow created for a table. The stored rows are kept.

    \b
    Example:
      pgrec unfollow app.plays
    """
    with options.open_client(db) as client:
        for followed in client.unfollow(table):
            table_name = followed.source or table
            print_stderr(f"No longer following {table_name}. The stored {followed.kind} are kept.")
