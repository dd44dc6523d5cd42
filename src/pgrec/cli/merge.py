"""The commands `duplicates` and `merge-movies`."""

from typing import Annotated

import typer
from typer import Argument

from pgrec.cli import options
from pgrec.cli.output import print_records, print_table
from pgrec.common.rows import Duplicate
from pgrec.common.terminal import print_stderr
from pgrec.common.text import format_count

app = typer.Typer()


@app.command("duplicates")
def show_duplicates(output_format: options.Format = "table", db: options.Db = None) -> None:
    """Show the movies that were added by title although a loaded catalogue seems to have them.

    \b
    Example:
      pgrec duplicates
    """
    with options.open_client(db) as client:
        rows = client.duplicates()
    if not rows:
        print_stderr("No duplicate was found.")
    if output_format != "table":
        print_records(output_format, Duplicate._fields, rows)
        return
    table_rows = [
        (
            row.duplicate_label,
            row.label,
            row.matched_by,
            f"pgrec merge-movies id:{row.duplicate_id} id:{row.movie_id}",
        )
        for row in rows
    ]
    print_table(["Duplicate", "Movie", "Matched by", "Command"], table_rows)


@app.command("merge-movies")
def merge_movies(
    duplicate: Annotated[str, Argument(help="The movie to delete: an id, a key or a title.")],
    movie: Annotated[str, Argument(help="The movie to keep.")],
    db: options.Db = None,
) -> None:
    """Move everything from a duplicate to another movie, and delete the duplicate.

    Where a user has rated both, the later rating counts. Later loads remember the title.

    \b
    Example:
      pgrec merge-movies "Se7en (1995)" "Seven (1995)"
    """
    with options.open_client(db) as client:
        result = client.merge_movies(duplicate, movie)
    print_stderr(
        f'Merged "{result.duplicate.label}" into "{result.movie.label}" in the '
        f"{client.target.label}. Moved {format_count(result.n_moved, 'row')} of ratings, watches "
        f"and dismissals, and dropped {result.n_superseded:,} that a later one supersedes."
    )
