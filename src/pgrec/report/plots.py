"""The report's plots, as SVG documents whose labels are text elements rather than paths."""

import io
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import pairwise
from typing import Any, Concatenate

import matplotlib
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from pgrec.common.scale import Scale
from pgrec.common.text import escape_control_characters
from pgrec.evaluation.metrics import ERROR_METRICS
from pgrec.evaluation.results import Metrics, TuningResult

type DataRows = Sequence[tuple[Any, ...]]

BLUE = "#2b6cb0"
ORANGE = "#dd6b20"
GREY = "#718096"
LIGHT_GREY = "#e2e8f0"
FIGURE_SIZE_INCHES = (6.2, 3.9)
MAX_LABEL_LENGTH = 38
BAR_WIDTH_FRACTION = 0.85
MIN_BAR_WIDTH_FOR_INTEGER_TICKS = 0.8
MAX_MARKER_AREA = 260
MAX_MARKER_AREA_PER_RATING = 40
MAX_COUNT_FOR_LINEAR_AXIS = 30
MAX_LEGEND_ENTRIES = 10

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "pgrec",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "font.size": 10,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def _render_as_svg[**Parameters](
    draw_plot: Callable[Concatenate[Axes, Parameters], None],
) -> Callable[Parameters, str]:
    """Decorate a function that draws on Axes, so that it creates them and returns their SVG."""

    @wraps(draw_plot)
    def wrapper(*args: Parameters.args, **kwargs: Parameters.kwargs) -> str:
        buffer = io.StringIO()
        # matplotlib warns about glyphs that its font lacks, but the browser renders the text.
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            figure = Figure(figsize=FIGURE_SIZE_INCHES, layout="constrained")
            draw_plot(figure.subplots(), *args, **kwargs)
            figure.savefig(buffer, format="svg", metadata=_NO_METADATA)
        document = buffer.getvalue()
        return document[document.index("<svg") :]  # without the XML declaration and doctype

    return wrapper


def _format_label(text: str) -> str:
    text = escape_control_characters(text)
    return text if len(text) <= MAX_LABEL_LENGTH else f"{text[: MAX_LABEL_LENGTH - 1]}…"


def _set_logarithmic_x_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


@_render_as_svg
def plot_distribution(axes: Axes, rows: DataRows, scale: Scale) -> None:
    """Draw a histogram from (rating, count) rows in ascending order."""
    ratings, counts = zip(*rows, strict=True)
    spacings = [higher - lower for lower, higher in pairwise(ratings)]
    max_spacing = (scale.high - scale.low) / 4
    width = min([*spacings, max_spacing]) * BAR_WIDTH_FRACTION
    axes.bar(ratings, counts, width, color=BLUE)
    axes.set(xlabel="Rating", ylabel="Ratings", xlim=(scale.low - width, scale.high + width))
    has_integer_ticks = width > MIN_BAR_WIDTH_FOR_INTEGER_TICKS
    axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10], integer=has_integer_ticks))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


@_render_as_svg
def plot_biases(axes: Axes, rows: DataRows) -> None:
    """Draw horizontal bars from (label, bias, total count) rows."""
    labels, biases, _ = zip(*rows, strict=True)
    colors = [BLUE if bias >= 0 else ORANGE for bias in biases]
    bars = axes.barh(range(len(rows)), biases, color=colors)
    axes.bar_label(bars, fmt="%+.2f", padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [_format_label(label) for label in labels], fontsize=8.5)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.18, y=0.02)
    axes.set_xlabel("Bias, in rating points")


@_render_as_svg
def plot_predictions(axes: Axes, rows: DataRows, scale: Scale) -> None:
    """Draw a scatter plot from (actual rating, predicted rating, count) rows."""
    actual_ratings, predicted_ratings, counts = zip(*rows, strict=True)
    max_count = max(counts)
    max_area = min(MAX_MARKER_AREA_PER_RATING * max_count, MAX_MARKER_AREA)
    areas = [max(max_area * count / max_count, 1) for count in counts]
    axes.scatter(actual_ratings, predicted_ratings, areas, color=BLUE, alpha=0.55, linewidths=0)
    axes.plot(scale, scale, color=GREY, linestyle="--", linewidth=1, label="Perfect prediction")
    axes.set(xlabel="Actual rating", ylabel="Predicted rating")
    axes.legend(frameon=False, loc="lower right")


@_render_as_svg
def plot_shrinkage(axes: Axes, rows: DataRows, global_mean: float) -> None:
    """Draw both means of each movie from (rating count, plain mean, Bayesian mean) rows."""
    counts, plain_means, bayesian_means = zip(*rows, strict=True)
    axes.vlines(counts, plain_means, bayesian_means, color=GREY, linewidth=0.6, alpha=0.6)
    axes.scatter(counts, plain_means, 20, facecolors="none", edgecolors=ORANGE, label="Plain mean")
    axes.scatter(counts, bayesian_means, 14, color=BLUE, label="Bayesian mean")
    axes.axhline(global_mean, color=GREY, linestyle="--", linewidth=1, label="Global mean")
    if max(counts) > MAX_COUNT_FOR_LINEAR_AXIS:
        _set_logarithmic_x_axis(axes)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Ratings of the movie", ylabel="Mean rating")
    axes.legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))


@_render_as_svg
def plot_shrinkage_sweep(axes: Axes, sweep: TuningResult) -> None:
    """Draw the RMSE for each value of the setting shrinkage."""
    values = [float(row.value) for row in sweep]
    axes.plot(values, [row.rmse or 0 for row in sweep], marker="o", color=BLUE)
    _set_logarithmic_x_axis(axes)
    axes.set_xticks(values)
    axes.set(xlabel="Shrinkage", ylabel="Validation RMSE")


@_render_as_svg
def plot_metric(axes: Axes, rows: Sequence[Metrics], metric: str, axis_label: str) -> None:
    """Draw each model's metric with its confidence interval, with the best model on top."""
    points = [
        (getattr(row, metric), getattr(row, f"{metric}_margin") or 0, row.model)
        for row in rows
        if getattr(row, metric) is not None
    ]
    points.sort(reverse=metric in ERROR_METRICS)
    values, margins, model_names = zip(*points, strict=True)
    axes.errorbar(values, model_names, xerr=margins, fmt="o", color=BLUE, ecolor=GREY, capsize=4)
    axes.set_xlim(left=max(axes.get_xlim()[0], 0))
    axes.margins(y=0.15)
    axes.grid(axis="y", color=LIGHT_GREY)
    axes.set_xlabel(axis_label)


@_render_as_svg
def plot_conversion_rates(axes: Axes, rows: DataRows) -> None:
    """Draw each variant's rate with its interval, from the rows of the query list_variants."""
    for index, (*_, rate, rate_low, rate_high, is_winner) in enumerate(rows):
        if rate_low is not None:
            axes.plot([rate_low, rate_high], [index, index], marker="|", markersize=8, color=GREY)
        axes.plot(rate, index, marker="o", color=ORANGE if is_winner else BLUE, clip_on=False)
    axes.set_yticks(range(len(rows)), [_format_label(variant) for variant, *_ in rows])
    axes.set(xlabel="Conversions per impression", xlim=(0, None), ylim=(len(rows) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.grid(axis="y", color=LIGHT_GREY)


@_render_as_svg
def plot_daily_conversion_rates(axes: Axes, rows: DataRows) -> None:
    """Draw a line per variant from (variant, days, rates) rows."""
    lines = [axes.plot(days, rates, marker=".")[0] for _, days, rates in rows]
    locator = AutoDateLocator(minticks=1, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.yaxis.set_major_formatter(PercentFormatter(xmax=1))
    axes.set(ylabel="Conversions per impression", ylim=(0, None))
    if len(rows) <= MAX_LEGEND_ENTRIES:
        axes.legend(lines, [_format_label(variant) for variant, *_ in rows], frameon=False)
