"""The commands `similar`, `similar-users`, `audience` and `search`."""

from typing import Annotated

import typer
from typer import Argument, Option

from pgrec.cli import options
from pgrec.cli.output import format_decimal, print_records, print_table
from pgrec.common.rows import AudienceMember, FoundMovie, SimilarMovie, SimilarUser
from pgrec.common.terminal import print_stderr

app = typer.Typer()


@app.command("similar")
def show_similar_movies(
    movie: options.Movie,
    row_limit: options.Count = None,
    user: Annotated[str | None, Option(help="Omit the movies that this user has seen.")] = None,
    genre: options.Genre = None,
    min_year: options.MinYear = None,
    max_year: options.MaxYear = None,
    min_ratings: options.MinRatings = None,
    exclude: options.Exclude = None,
    among: options.Among = None,
    matching: options.Matching = None,
    attribute: options.Attribute = None,
    skip: options.Skip = None,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show a movie's nearest neighbours, and how many sampled users liked both.

    \b
    Examples:
      pgrec similar Barbie
      pgrec similar "Heat (1995)" -n 5 --user Ada
    """
    filters = options.extract_filters(locals())
    with options.open_client(db) as client:
        movie_row = client.movie(movie)
        rows = client.similar(movie_row.movie_id, row_limit, user=user, **filters)
    if rows:
        print_stderr(f"Similar to {movie_row.label}:")
    elif user or any(filters.values()):
        print_stderr(f"No neighbour of {movie_row.label} is unseen and passes the filters.")
    else:
        print_stderr(f"{movie_row.label} had no neighbours at the last full `pgrec refresh`.")
    if output_format != "table":
        print_records(output_format, SimilarMovie._fields, rows)
        return
    table_rows = [
        (row.label, row.movie_id, format_decimal(row.similarity, digits=3), row.n_users)
        for row in rows
    ]
    print_table(["Movie", "Id", "Similarity", "Sampled users"], table_rows)


@app.command("similar-users")
def show_similar_users(
    user: options.User,
    row_limit: options.Count = None,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show the users whose taste is closest, and how many movies they share.

    \b
    Example:
      pgrec similar-users Prakash -n 3
    """
    with options.open_client(db) as client:
        user_row = client.user(user)
        rows = client.similar_users(user_row.user_id, row_limit)
    if not rows:
        print_stderr(f"No other user shares a movie with {user_row.label}.")
    if output_format != "table":
        print_records(output_format, SimilarUser._fields, rows)
        return
    table_rows = [
        (
            row.rank,
            row.name or row.user_external_id,
            row.user_id,
            format_decimal(row.similarity, digits=3),
            row.n_shared,
        )
        for row in rows
    ]
    print_table(["#", "User", "Id", "Similarity", "Shared movies"], table_rows)


@app.command("audience")
def show_audience(
    movie: options.Movie,
    row_limit: options.Count = None,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show the users most likely to want a movie, among those who have not seen it.

    \b
    Example:
      pgrec audience Barbie -n 100 --format csv
    """
    with options.open_client(db) as client:
        movie_row = client.movie(movie)
        rows = client.audience(movie_row.movie_id, row_limit)
    if rows:
        print_stderr(f"For {movie_row.label}:")
    else:
        print_stderr(f"No user who has not seen {movie_row.label} likes any of its neighbours.")
    if output_format != "table":
        print_records(output_format, AudienceMember._fields, rows)
        return
    table_rows = [
        (
            row.rank,
            row.name or row.user_external_id,
            row.user_id,
            format_decimal(row.score, digits=3),
            f"because of {row.because_label}",
        )
        for row in rows
    ]
    print_table(["#", "User", "Id", "Score", "Why"], table_rows)


@app.command("search")
def search_movies(
    words: Annotated[
        list[str], Argument(metavar="TEXT", help="Part of a title. A typo is tolerated.")
    ],
    row_limit: options.Count = None,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Find movies by title.

    \b
    Examples:
      pgrec search shawshank
      pgrec search "star wars (1977)"
    """
    query = " ".join(words)
    with options.open_client(db) as client:
        rows = client.search(query, row_limit)
    if not rows:
        print_stderr(f'No available movie has a title like "{query}".')
    if output_format != "table":
        print_records(output_format, FoundMovie._fields, rows)
        return
    table_rows = [(row.label, row.movie_id, format_decimal(row.score)) for row in rows]
    print_table(["Movie", "Id", "Match"], table_rows)
