"""The commands `recommend` and `top`."""

from collections.abc import Iterable, Iterator
from typing import Annotated

import typer
from typer import Argument, Option

from pgrec.api.client import Client
from pgrec.api.filters import Filters
from pgrec.cli import options
from pgrec.cli.output import FormattedNumber, format_decimal, print_records, print_table
from pgrec.common.errors import InputError
from pgrec.common.rows import Recommendation, User, UserRecommendation
from pgrec.common.terminal import print_stderr

app = typer.Typer()

_HEADERS = ("#", "Movie", "Id", "Predicted", "Score", "Model", "Why")
_COUNTING_MODELS = ("popularity", "trending")


def _format_score(score: float, model: str) -> FormattedNumber:
    """Format a count with no decimals, a score below 1 with three, and any other with two."""
    if 0 < abs(score) < 1:
        return format_decimal(score, digits=3)
    if model in _COUNTING_MODELS and score.is_integer():
        return format_decimal(score, digits=0)
    return format_decimal(score, digits=2)


def _format_cells(row: Recommendation | UserRecommendation) -> list[object]:
    """Return the cells under _HEADERS."""
    reason = f"because of {row.because_label}" if row.because_label else None
    return [
        row.rank,
        row.label,
        row.movie_id,
        format_decimal(row.predicted_rating),
        _format_score(row.score, row.model),
        row.model,
        reason,
    ]


def _print_recommendations(rows: Iterable[Recommendation], output_format: str) -> None:
    if output_format == "table":
        print_table(_HEADERS, map(_format_cells, rows))
    else:
        print_records(output_format, Recommendation._fields, rows)


def print_user_recommendations(rows: Iterable[UserRecommendation], output_format: str) -> None:
    """Stream several users' lists, with the user in the first column."""
    if output_format == "table":
        table_rows = ([row.name or str(row.user_id), *_format_cells(row)] for row in rows)
        print_table(["User", *_HEADERS], table_rows)
    else:
        print_records(output_format, UserRecommendation._fields, rows)


def _explain_empty_list[Row](
    rows: Iterable[Row], client: Client, filters: Filters, default_message: str
) -> Iterator[Row]:
    """Yield rows. If there are none, print the reason from `why_empty`, or else default_message."""
    remaining_rows = iter(rows)
    first_row = next(remaining_rows, None)
    if first_row is None:
        print_stderr(client.why_empty(**filters) or default_message)
        return
    yield first_row
    yield from remaining_rows


def _make_user_argument(users: list[User]) -> int | list[int | str] | None:
    """Return what `Client.recommend` takes for a visitor, one user or a group."""
    if not users:
        return None
    if len(users) == 1:
        return users[0].user_id
    return [user.user_id for user in users]


def _describe_empty_list(users: list[User], row_limit: int | None) -> str:
    if row_limit == 0:
        return "-n is 0."
    subject = users[0].label if len(users) == 1 else "Someone here"
    return f"{subject} has seen every available movie."


@app.command("recommend")
def show_recommendations(
    user_references: Annotated[
        list[str] | None,
        Argument(metavar="USER", help="An id, a key or a name. Several users form a group."),
    ] = None,
    like: options.Like = None,
    all_users: Annotated[bool, Option("--all", help="Stream every user's list.")] = False,
    row_limit: options.Count = None,
    model: options.Model = None,
    horizon: options.Horizon = "auto",
    genre: options.Genre = None,
    min_year: options.MinYear = None,
    max_year: options.MaxYear = None,
    min_ratings: options.MinRatings = None,
    exclude: options.Exclude = None,
    among: options.Among = None,
    matching: options.Matching = None,
    attribute: options.Attribute = None,
    pinned: options.Pinned = None,
    skip: options.Skip = None,
    predict: options.Predict = True,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show the best unseen movies for a user, a group or a visitor.

    \b
    Examples:
      pgrec recommend Prakash
      pgrec recommend 1 -n 5 --model personal --genre comedy
      pgrec recommend Prakash --horizon long_term
      pgrec recommend Prakash --attribute language=fr --pin Barbie
      pgrec recommend Prakash Das
      pgrec recommend --like Alien --like "Toy Story"
      pgrec recommend --all --format csv > lists.csv
    """
    is_single_list = bool(user_references or like)
    if all_users == is_single_list:
        raise InputError(
            "Specify either USER or --like for one list, or --all for every user's list. "
            "`pgrec top` shows the non-personalized ranking."
        )
    filters = options.extract_filters(locals())
    with options.open_client(db) as client:
        if all_users:
            stream = client.recommend_all(row_limit, model, horizon=horizon, **filters)
            message = "No user has an unseen movie."
            print_user_recommendations(
                _explain_empty_list(stream, client, filters, message), output_format
            )
            return
        users = [client.user(reference) for reference in user_references or ()]
        rows = client.recommend(
            _make_user_argument(users), row_limit, model, likes=like, horizon=horizon, **filters
        )
        message = _describe_empty_list(users, row_limit)
        _print_recommendations(_explain_empty_list(rows, client, filters, message), output_format)


@app.command("top")
def show_top_movies(
    row_limit: options.Count = None,
    model: options.Model = None,
    genre: options.Genre = None,
    min_year: options.MinYear = None,
    max_year: options.MaxYear = None,
    min_ratings: options.MinRatings = None,
    exclude: options.Exclude = None,
    among: options.Among = None,
    matching: options.Matching = None,
    attribute: options.Attribute = None,
    pinned: options.Pinned = None,
    skip: options.Skip = None,
    predict: options.Predict = True,
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show a model's non-personalized ranking.

    \b
    Examples:
      pgrec top --model bayesian
      pgrec top --model popularity --min-year 2010 -n 20
    """
    filters = options.extract_filters(locals())
    with options.open_client(db) as client:
        rows = client.top(row_limit, model, **filters)
        message = "No movie to show."
        _print_recommendations(_explain_empty_list(rows, client, filters, message), output_format)
