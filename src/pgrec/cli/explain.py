"""The command `explain`."""

from collections.abc import Sequence

import typer

from pgrec.cli import options
from pgrec.cli.output import FormattedNumber, print_records, print_table
from pgrec.common.rows import Explanation
from pgrec.common.text import escape_control_characters

app = typer.Typer()

_ABSENCE_DESCRIPTIONS = {
    "rated": "the user has rated it",
    "watched": "the user has watched it",
    "likes": "it is one of the request's likes",
    "dismissed": "the user has dismissed it",
    "unavailable": "it is unavailable",
    "not_refreshed": "it is newer than the last `pgrec refresh`",
    "genres": "it fails the filter --genre",
    "matching": "it fails the filter --matching or --attribute",
}
_TERM_DESCRIPTIONS = {
    "popularity": "Popularity",
    "diversity": "Diversity",
    "model": "The model's score",
    "user_bias": "The user's bias",
    "fatigue": "Fatigue from ignored impressions",
    "pin": "Pinned",
    "leader": "Moved to the front, ahead of movies with lower predicted ratings",
    "dislike": "Moved to the end, as an expected dislike",
}


def _describe_absence(reason: str) -> str:
    return _ABSENCE_DESCRIPTIONS.get(reason, f"it fails the filter --{reason.replace('_', '-')}")


def _print_explanation(rows: Sequence[Explanation], user_label: str) -> None:
    first_row = rows[0]
    if first_row.absence_reason:
        reasons = " and ".join(_describe_absence(row.absence_reason or "") for row in rows)
        summary = f"{first_row.label} is not listed for {user_label}, because {reasons}."
        print(escape_control_characters(summary))
        return
    horizon = f" and the horizon {first_row.horizon}" if first_row.horizon else ""
    summary = (
        f"{first_row.label} has rank {first_row.rank} for {user_label}, under the model "
        f"{first_row.model}{horizon}."
    )
    print(escape_control_characters(summary))
    table_rows = [
        (
            _TERM_DESCRIPTIONS.get(row.term or "", f"Liked {row.because_label}"),
            FormattedNumber(f"{row.value:+,.3f}"),
        )
        for row in rows
    ]
    table_rows.append(("Score", FormattedNumber(f"{first_row.score:,.3f}")))
    print_table(["Term", "Value"], table_rows)


@app.command("explain")
def explain_recommendation(
    user: options.User,
    movie: options.Movie,
    like: options.Like = None,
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
    output_format: options.Format = "table",
    db: options.Db = None,
) -> None:
    """Show a movie's rank for a user and each term of its score, or why it is not listed.

    \b
    Examples:
      pgrec explain Prakash Barbie
      pgrec explain Prakash Barbie --model personal --min-year 2024
    """
    filters = options.extract_filters(locals())
    with options.open_client(db) as client:
        user_row = client.user(user)
        rows = client.explain(
            user_row.user_id, movie, model, likes=like, horizon=horizon, **filters
        )
    if output_format == "table":
        _print_explanation(rows, user_row.label)
    else:
        print_records(output_format, Explanation._fields, rows)
