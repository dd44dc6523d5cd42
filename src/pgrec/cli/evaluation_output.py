"""Printing the results of `evaluate` and `tune`."""

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from pgrec.cli.output import FormattedNumber, format_decimal, print_records, print_table
from pgrec.common.terminal import print_stderr

if TYPE_CHECKING:
    from pgrec.evaluation.results import Metrics, SegmentMetrics, TunedValue

METRIC_DIGITS = 4
INTERVAL_LEGEND = "± is a 95% interval over users."
BREAKDOWN_LEGEND = "History is the number of ratings and watches that a user's request can read."


def _format_metric(value: float | None, margin: float | None = None) -> FormattedNumber:
    text = format_decimal(value, METRIC_DIGITS)
    return text if margin is None else FormattedNumber(f"{text} ±{margin:.{METRIC_DIGITS}f}")


def _format_percentage(fraction: float | None) -> FormattedNumber:
    return FormattedNumber("" if fraction is None else f"{fraction:.1%}")


def _print_metrics_table(rows: Sequence[Metrics | TunedValue], first_header: str) -> None:
    # A single k goes into the headers. print_table then omits the empty column K.
    has_several_k = len({row.k for row in rows}) > 1
    k_label = "K" if has_several_k else rows[0].k
    headers = [
        first_header,
        "K",
        "RMSE",
        "MAE",
        f"Precision@{k_label}",
        "Recall",
        f"NDCG@{k_label}",
        "Hit rate",
        "Coverage",
    ]
    table_rows = [
        (
            str(row[0]),
            row.k if has_several_k else None,
            _format_metric(row.rmse, row.rmse_margin),
            _format_metric(row.mae),
            _format_metric(row.precision, row.precision_margin),
            _format_metric(row.recall),
            _format_metric(row.ndcg, row.ndcg_margin),
            _format_percentage(row.hit_rate),
            _format_percentage(row.coverage),
        )
        for row in rows
    ]
    print_table(headers, table_rows)


def _format_segment_header(row: SegmentMetrics) -> str:
    return f"History {row.segment}" if row.dimension == "history" else row.segment.capitalize()


def _print_breakdown_table(breakdown: Sequence[SegmentMetrics]) -> None:
    """Print one line per model and k, and one column per segment that has users."""
    nonempty_rows = (row for row in breakdown if row.n_users)
    trials = {
        trial: list(rows) for trial, rows in groupby(nonempty_rows, lambda row: (row.model, row.k))
    }
    has_several_k = len({k for _, k in trials}) > 1
    k_label = "K" if has_several_k else breakdown[0].k
    segments = next(iter(trials.values()))  # all trials evaluate the same users
    table_rows = [
        [model, k if has_several_k else None, *(_format_metric(row.ndcg) for row in rows)]
        for (model, k), rows in trials.items()
    ]
    user_counts = ["(users)", None, *(format_decimal(row.n_users, digits=0) for row in segments)]
    headers = [f"NDCG@{k_label}", "K", *map(_format_segment_header, segments)]
    print_table(headers, [*table_rows, user_counts])


def print_result(
    rows: Sequence[Metrics | TunedValue],
    first_header: str,
    output_format: str,
    notes: Sequence[str],
    breakdown: Sequence[SegmentMetrics] = (),
) -> None:
    """Print rows to stdout and notes to stderr. Only the format "table" includes breakdown."""
    if output_format != "table":
        print_records(output_format, rows[0]._fields, rows)
        print_stderr("\n".join(notes))
        return
    _print_metrics_table(rows, first_header)
    has_intervals = any(row.rmse_margin is not None or row.ndcg_margin is not None for row in rows)
    legends = [INTERVAL_LEGEND] if has_intervals else []
    if breakdown:
        print()
        _print_breakdown_table(breakdown)
        legends.append(BREAKDOWN_LEGEND)
    print_stderr("\n".join(["", *legends, *notes]))
