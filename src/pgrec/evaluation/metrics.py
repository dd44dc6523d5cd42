"""Measuring a model in a sandbox, and comparing the resulting trials."""

from collections.abc import Iterable
from typing import Any

from psycopg.sql import Identifier

from pgrec.evaluation.results import Metrics, Trial
from pgrec.evaluation.sandbox import Sandbox

ERROR_METRICS = ("rmse", "mae")
"""Metrics of predicted ratings. Lower is better."""
RANKING_METRICS = ("precision", "recall", "ndcg", "hit_rate")
"""Metrics of recommendation lists. Higher is better."""

MIN_USERS_FOR_SIGNIFICANCE = 20
_COMPARISON_DIGITS = 12  # metrics that differ by a rounding error are a tie
_PER_USER_COLUMNS = {"rmse": "squared_error", "mae": "absolute_error"}


def get_table_identifier(trial_id: int, metric: str) -> Identifier:
    """Return the trial's per-user table from which metric is computed."""
    prefix = "errors" if metric in ERROR_METRICS else "rankings"
    return Identifier(f"{prefix}_{trial_id}")


def _compute_ranking_metrics(
    sandbox: Sandbox, model_name: str, trial_id: int, k: int
) -> dict[str, Any]:
    table = get_table_identifier(trial_id, "ndcg")
    sandbox.schema.execute_query(
        "metrics:create_ranking_table",
        table=table,
        model=model_name,
        k=k,
        include_seen=sandbox.config.include_seen,
    )
    return sandbox.schema.fetch_record("metrics:get_ranking_metrics", table=table)


def _compute_error_metrics(sandbox: Sandbox, model_name: str, trial_id: int) -> dict[str, Any]:
    table = get_table_identifier(trial_id, "rmse")
    if sandbox.models[model_name].predicts_per_request:
        query_name = "metrics:create_error_table_from_requests"
    else:
        query_name = "metrics:create_error_table_from_formula"
    sandbox.schema.execute_query(query_name, table=table, model=model_name)
    return sandbox.schema.fetch_record("metrics:get_error_metrics", table=table)


def _compute_fallback_rates(sandbox: Sandbox, trial_id: int, metrics: Metrics) -> dict[str, float]:
    total_counts = {"ndcg": metrics.n_users, "rmse": metrics.n_ratings}
    return {
        metric: sandbox.schema.fetch_scalar(
            "metrics:get_fallback_rate",
            table=get_table_identifier(trial_id, metric),
            total_count=total_count,
        )
        for metric, total_count in total_counts.items()
        if getattr(metrics, metric) is not None
    }


def evaluate_model(
    sandbox: Sandbox, model_name: str, *, k: int | None = None, only_metric: str | None = None
) -> Trial:
    """Measure a model on the held-out part, with the sandbox's latest fit.

    k overrides the list length of the sandbox's config. If only_metric is set, only the metrics
    of its kind are computed: ERROR_METRICS or RANKING_METRICS.
    """
    model_name = sandbox.resolve_model_name(model_name)
    model = sandbox.models[model_name]
    trial_id = next(sandbox.trial_ids)
    k = int(sandbox.config.k if k is None else k)  # JSON cannot encode a NumPy integer
    can_rank = sandbox.config.supports_ranking_metrics and sandbox.statistics.ranking_user_count > 0

    ranking_values = {}
    if model.makes_lists and can_rank and only_metric not in ERROR_METRICS:
        ranking_values = _compute_ranking_metrics(sandbox, model_name, trial_id, k)
    error_values = {}
    if model.predicts_ratings and only_metric not in RANKING_METRICS:
        error_values = _compute_error_metrics(sandbox, model_name, trial_id)
    values = error_values | ranking_values  # both have n_users; that of the ranking is reported
    metrics = Metrics(model_name, n_ratings=sandbox.statistics.held_out_count, k=k, **values)

    fallback_rates = {}
    if model.is_external:
        fallback_rates = _compute_fallback_rates(sandbox, trial_id, metrics)
    return Trial(trial_id, metrics, sandbox.fitted_settings, fallback_rates)


def rank_trials(trials: Iterable[Trial], metric: str) -> list[Trial]:
    """Return the trials that have metric, best first. Ties keep their order."""
    return sorted(
        (trial for trial in trials if getattr(trial.metrics, metric) is not None),
        key=lambda trial: round(getattr(trial.metrics, metric), _COMPARISON_DIGITS),
        reverse=metric not in ERROR_METRICS,
    )


def has_enough_users(sandbox: Sandbox) -> bool:
    """Return whether the split has enough held-out users to name a best trial."""
    return sandbox.statistics.user_count >= MIN_USERS_FOR_SIGNIFICANCE


def is_difference_significant(
    sandbox: Sandbox, first_trial: Trial, second_trial: Trial, metric: str
) -> bool:
    """Return whether the trials differ in metric, by a paired t-test over users at 95%."""
    if min(first_trial.metrics.n_users, second_trial.metrics.n_users) < MIN_USERS_FOR_SIGNIFICANCE:
        return False
    is_significant: bool = sandbox.schema.fetch_scalar(
        "metrics:run_paired_t_test",
        first_table=get_table_identifier(first_trial.trial_id, metric),
        second_table=get_table_identifier(second_trial.trial_id, metric),
        column=Identifier(_PER_USER_COLUMNS.get(metric, metric)),
    )
    return is_significant
