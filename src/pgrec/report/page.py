"""Querying the report's data and rendering it with the template report.html."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from psycopg.rows import dict_row
from psycopg.sql import Identifier

from pgrec.common import resources
from pgrec.common.errors import InputError
from pgrec.common.progress import Progress
from pgrec.common.scale import Scale
from pgrec.database.connection import Connection, execute_query, open_transaction
from pgrec.evaluation.comparison import compare_models
from pgrec.evaluation.config import EvaluationConfig
from pgrec.evaluation.grids import GRIDS
from pgrec.evaluation.results import EvaluationResult, TuningResult
from pgrec.evaluation.sandbox import create_sandbox
from pgrec.evaluation.splits import NothingHeldOutError
from pgrec.evaluation.tuning import sweep_setting
from pgrec.report import plots
from pgrec.report.html_file import write_html_file
from pgrec.report.plots import DataRows

# The slow sections use a sample of users with about this many interactions.
TARGET_SAMPLE_INTERACTIONS = 1_000_000
MIN_SAMPLE_USERS = 1000


@dataclass
class ReportData:
    """The variables of report.html."""

    database_name: str
    status: dict[str, Any]
    """The row of pgrec.status, with global_mean."""
    user_sample_divisor: int
    plots: dict[str, str] = field(default_factory=dict)
    """SVG documents by figure id."""
    sample_recommendations: DataRows = ()

    # Set if impressions have been logged.
    conversions: DataRows = ()

    # Set if the model has watches but no ratings.
    most_watched: DataRows = ()

    # Set if the model has ratings.
    scale: Scale | None = None
    rated_counts: dict[str, int] = field(default_factory=dict)
    """The number of "movies" and of "users" with a rating."""
    top_rated: dict[str, DataRows] = field(default_factory=dict)
    """The best movies by "plain" and by "Bayesian" mean."""

    # Either comparison or comparison_error is set.
    comparison: EvaluationResult | None = None
    comparison_error: str | None = None
    shrinkage_sweep: TuningResult | None = None


def _fetch_rows(conn: Connection, query_name: str, **placeholders: object) -> DataRows:
    return execute_query(conn, f"queries/report/{query_name}", **placeholders).fetchall()


def _compute_sample_divisor(status: dict[str, Any]) -> int:
    interaction_count: int = status["n_ratings"] + status["n_watches"]
    divisor = round(interaction_count / TARGET_SAMPLE_INTERACTIONS)
    max_divisor: int = status["n_users"] // MIN_SAMPLE_USERS
    return max(1, min(divisor, max_divisor))


def _add_rating_sections(conn: Connection, data: ReportData, movie_biases: DataRows) -> None:
    user_biases = _fetch_rows(conn, "plots:list_extreme_user_biases")
    if not movie_biases or not user_biases:
        raise InputError(
            "There are no fitted ratings to report on. Run `pgrec load` or `pgrec refresh`."
        )
    scale = Scale(data.status["scale_min"], data.status["scale_max"])
    data.scale = scale
    for entity, bias_rows in (("movies", movie_biases), ("users", user_biases)):
        _, _, data.rated_counts[entity] = bias_rows[0]
    for label, sort_column in (("plain", "mean_rating"), ("Bayesian", "bayesian_mean")):
        data.top_rated[label] = _fetch_rows(
            conn, "tables:list_top_rated", sort_column=Identifier(sort_column)
        )
    distribution = _fetch_rows(conn, "plots:get_rating_distribution")
    prediction_bins = _fetch_rows(
        conn, "plots:get_prediction_bins", user_sample_divisor=data.user_sample_divisor
    )
    shrinkage_points = _fetch_rows(conn, "plots:get_shrinkage_points")
    data.plots |= {
        "distribution": plots.plot_distribution(distribution, scale),
        "predicted": plots.plot_predictions(prediction_bins, scale),
        "movie-biases": plots.plot_biases(movie_biases),
        "user-biases": plots.plot_biases(user_biases),
        "shrinkage": plots.plot_shrinkage(shrinkage_points, data.status["global_mean"]),
    }


def _add_conversions(conn: Connection, data: ReportData) -> None:
    data.conversions = _fetch_rows(conn, "conversions:list_variants")
    if data.conversions:
        data.plots["conversions"] = plots.plot_conversion_rates(data.conversions)
    daily_rates = _fetch_rows(conn, "conversions:list_daily_rates")
    if any(len(days) > 1 for _, days, _ in daily_rates):
        data.plots["daily-conversions"] = plots.plot_daily_conversion_rates(daily_rates)


def _summarize_live_model(conn: Connection, database_name: str) -> ReportData:
    """Return the sections that describe the live model, all from one MVCC snapshot."""
    with open_transaction(
        conn, snapshot=True, rollback=True, first_query="queries/report/tables:disable_jit"
    ):
        status_query = resources.read_sql("queries/report/tables:get_status")
        status = next(conn.cursor(row_factory=dict_row).execute(status_query))
        data = ReportData(database_name, status, _compute_sample_divisor(status))
        movie_biases = _fetch_rows(conn, "plots:list_extreme_movie_biases")
        if status["n_watches"] and not movie_biases:
            data.most_watched = _fetch_rows(conn, "tables:list_most_watched")
        else:
            _add_rating_sections(conn, data, movie_biases)
        data.sample_recommendations = _fetch_rows(conn, "tables:list_sample_recommendations")
        _add_conversions(conn, data)
    return data


def _add_model_comparison(
    conn: Connection, data: ReportData, config: EvaluationConfig, progress: Progress
) -> None:
    config = replace(config, user_sample_divisor=data.user_sample_divisor)
    try:
        with create_sandbox(conn, config, progress) as sandbox:
            comparison = compare_models(sandbox)
            rows = [trial.metrics for trial in comparison.trials]
            if any(row.rmse is not None for row in rows):
                values = GRIDS["shrinkage"].values
                data.shrinkage_sweep, _ = sweep_setting(sandbox, "shrinkage", values, "rmse")
    except NothingHeldOutError as error:
        data.comparison_error = str(error)
        return
    data.comparison = EvaluationResult(rows, comparison.notes)
    plotted_rows = [row for row in rows if row.model != "popularity_scaled"]
    data.plots["ndcg"] = plots.plot_metric(plotted_rows, "ndcg", "NDCG@10 (higher is better)")
    if data.shrinkage_sweep is not None:
        data.plots["curve"] = plots.plot_shrinkage_sweep(data.shrinkage_sweep)
        data.plots["rmse"] = plots.plot_metric(plotted_rows, "rmse", "RMSE (lower is better)")


def write_report(
    conn: Connection,
    database_name: str,
    output_path: Path,
    config: EvaluationConfig,
    progress: Progress,
) -> Path:
    """Write the report to output_path atomically, and return that path."""
    if not config.has_holdout:
        raise InputError(
            "The report compares models on held-out ratings, so --split must not be none."
        )

    def fetch_data() -> ReportData:
        progress("Summarizing", None)
        data = _summarize_live_model(conn, database_name)
        _add_model_comparison(conn, data, config, progress)
        return data

    return write_html_file(output_path, "report.html", fetch_data)
