"""The commands `log-impressions`, `assign-variant` and `conversions`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import typer
from typer import Argument, Option

from pgrec.cli import options
from pgrec.cli.output import FormattedNumber, format_decimal, print_records, print_table
from pgrec.common.rows import Conversion
from pgrec.common.terminal import print_stderr
from pgrec.common.text import escape_control_characters, format_count

app = typer.Typer()


@app.command("log-impressions")
def log_impressions(
    user: options.User,
    movies: Annotated[list[str], Argument(metavar="MOVIE", help="Ids, keys or titles.")],
    variant: Annotated[
        str | None, Option(metavar="NAME", help="The variant of an experiment.")
    ] = None,
    shown_at: Annotated[
        str | None, Option(metavar="TIME", help="In ISO 8601, by default in UTC. Default: now.")
    ] = None,
    db: options.Db = None,
) -> None:
    """Record that a user was shown some movies. Ignored movies are demoted on later days.

    \b
    Example:
      pgrec log-impressions Prakash Barbie "The Batman" --variant personal
    """
    with options.open_client(db) as client:
        stored_count = client.log_impressions(user, movies, variant, shown_at)
    print_stderr(
        f"Stored {format_count(stored_count, 'new impression')} in the {client.target.label}."
    )


@app.command("assign-variant")
def assign_variant(
    user: options.User,
    experiment: Annotated[str, Argument(help="The name of the experiment.")],
    variants: Annotated[list[str], Argument(metavar="VARIANT", help="The names to choose from.")],
    db: options.Db = None,
) -> None:
    """Print a user's variant of an experiment. The choice is stable and evenly spread.

    \b
    Example:
      pgrec assign-variant Prakash home-page personal trending
    """
    with options.open_client(db) as client:
        variant = client.assign_variant(user, experiment, variants)
    print(escape_control_characters(variant or ""))


def _format_cells(row: Conversion) -> list[object]:
    has_interval = row.rate_low is not None
    return [
        "(none)" if row.variant is None else row.variant,
        *(
            format_decimal(count, 0)
            for count in (row.n_users, row.n_impressions, row.n_conversions)
        ),
        FormattedNumber(f"{row.rate:.2%}"),
        FormattedNumber(f"{row.rate_low:.2%} to {row.rate_high:.2%}" if has_interval else ""),
    ]


def _describe_outcome(rows: Sequence[Conversion]) -> str | None:
    """Describe the variants of one experiment. Return None if there is nothing to compare."""
    if winner := next((row for row in rows if row.is_winner), None):
        return f'Winner: "{winner.variant}". The difference is unlikely to be chance.'
    stored_rows = sorted((row for row in rows if row.n_users), key=lambda row: -row.rate)
    if len(stored_rows) > 1:
        first, second, *_ = stored_rows
        return (
            f'No variant is clearly ahead: the lead of "{first.variant}" over '
            f'"{second.variant}" could be chance.'
        )
    if len(rows) > 1:
        return "Variants whose impressions have all expired cannot be compared."
    return None


def _describe_outcomes(rows: Sequence[Conversion]) -> list[str]:
    if not rows:
        return ["There are no impressions. Record them with log_impressions."]
    rows_by_experiment = defaultdict(list)
    for row in rows:
        if row.variant is not None:
            rows_by_experiment[row.variant.rpartition(":")[0]].append(row)
    return list(filter(None, map(_describe_outcome, rows_by_experiment.values())))


@app.command("conversions")
def show_conversions(output_format: options.Format = "table", db: options.Db = None) -> None:
    """Show how often each variant's impressions led to a watch or a like.

    \b
    Example:
      pgrec conversions
    """
    with options.open_client(db) as client:
        rows = client.conversions()
    if output_format != "table":
        print_records(output_format, Conversion._fields, rows)
        return
    headers = ["Variant", "Users", "Impressions", "Conversions", "Rate", "95% interval"]
    print_table(headers, map(_format_cells, rows))
    for outcome in _describe_outcomes(rows):
        print(escape_control_characters(outcome))
