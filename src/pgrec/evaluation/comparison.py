"""`evaluate`: comparing models on the same split, optionally by cross-validation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from pgrec.common.progress import Progress
from pgrec.database.connection import Connection
from pgrec.evaluation import messages
from pgrec.evaluation.breakdown import compute_breakdown, pool_breakdowns
from pgrec.evaluation.config import EvaluationConfig
from pgrec.evaluation.metrics import evaluate_model, has_enough_users
from pgrec.evaluation.model_selection import fetch_published_settings, parse_model_selection
from pgrec.evaluation.results import EvaluationResult, Metrics, SegmentMetrics, Trial, store_run
from pgrec.evaluation.sandbox import Sandbox, create_sandbox


class Comparison(NamedTuple):
    """The trials of all models in one sandbox. The notes describe those of the first k."""

    trials: list[Trial]
    notes: list[str]
    conclusions: list[str]
    """The notes that state which model is best."""
    breakdown: list[SegmentMetrics]
    in_session_fraction: float | None
    """None if no list was evaluated."""


def _list_conclusions(sandbox: Sandbox, trials: Sequence[Trial]) -> list[str]:
    if not has_enough_users(sandbox):
        return [messages.describe_small_sample(sandbox, "the models")]
    return [
        *messages.describe_best_model(sandbox, trials, "rmse"),
        *messages.describe_best_model(sandbox, trials, "ndcg"),
        *messages.suggest_default_model(sandbox, trials),
    ]


def _compute_in_session_fraction(sandbox: Sandbox, trials: Sequence[Trial]) -> float | None:
    if all(trial.metrics.ndcg is None for trial in trials):
        return None
    return sandbox.statistics.in_session_user_count / sandbox.statistics.ranking_user_count


def compare_models(sandbox: Sandbox, extra_k_values: Sequence[int] = ()) -> Comparison:
    """Evaluate each model of sandbox at the k of its config, and then at extra_k_values."""
    trials = []
    for index, name in enumerate(sandbox.models):
        sandbox.progress(f"Evaluating {name}", index / len(sandbox.models))
        trials.append(evaluate_model(sandbox, name))

    has_ranking_metrics = any(model.makes_lists for model in sandbox.models.values())
    notes = list(messages.describe_split(sandbox, has_ranking_metrics=has_ranking_metrics))
    in_session_fraction = _compute_in_session_fraction(sandbox, trials)
    notes += messages.describe_sessions(in_session_fraction, sandbox.config.split)
    if "popularity_scaled" in sandbox.models:
        notes.append(messages.POPULARITY_SCALED_WARNING)
    notes += messages.describe_fallbacks(trials)
    conclusions = []
    if sandbox.config.has_holdout:
        notes += messages.describe_lift(trials)
        conclusions = _list_conclusions(sandbox, trials)

    for k in extra_k_values:
        trials += [evaluate_model(sandbox, name, k=k) for name in sandbox.models]
    breakdown = compute_breakdown(sandbox, trials)
    return Comparison(trials, notes + conclusions, conclusions, breakdown, in_session_fraction)


def _average_metrics(fold_metrics: Sequence[Metrics]) -> Metrics:
    """Return the mean of each metric over the folds that have it, with the combined counts."""
    fields: dict[str, Any] = {
        "n_users": max(metrics.n_users for metrics in fold_metrics),
        "n_ratings": sum(metrics.n_ratings for metrics in fold_metrics),
    }
    for name, values in zip(Metrics._fields, zip(*fold_metrics, strict=True), strict=True):
        if float_values := [value for value in values if isinstance(value, float)]:
            fields[name] = fmean(float_values)
    return fold_metrics[0]._replace(**fields)


def _combine_folds(folds: Sequence[Comparison], split: str) -> Comparison:
    """Average the metrics, and keep the conclusions that all folds share."""
    trials = []
    for fold_trials in zip(*(fold.trials for fold in folds), strict=True):
        mean_metrics = _average_metrics([trial.metrics for trial in fold_trials])
        trials.append(fold_trials[-1]._replace(metrics=mean_metrics))

    first_fold = folds[0]
    conclusions = [
        conclusion
        for conclusion in first_fold.conclusions
        if all(conclusion in fold.conclusions for fold in folds)
    ]
    first_k = first_fold.trials[0].metrics.k
    first_k_trials = [trial for trial in first_fold.trials if trial.metrics.k == first_k]
    breakdown = pool_breakdowns(fold.breakdown for fold in folds)
    fractions = [fold.in_session_fraction for fold in folds if fold.in_session_fraction is not None]
    in_session_fraction = fmean(fractions) if fractions else None
    notes = [
        *messages.describe_sessions(in_session_fraction, split),
        *(["In the breakdown, a user counts once per fold."] if breakdown else []),
        f"Metrics are means over {len(folds)} folds of all the ratings, test included. Each "
        "interval is for a single fold.",
        *(conclusions or ["No conclusion holds in every fold."]),
        *(f"In the first fold, {note}" for note in messages.describe_fallbacks(first_k_trials)),
    ]
    return Comparison(trials, notes, conclusions, breakdown, in_session_fraction)


def evaluate_models(
    conn: Connection,
    models: object,
    config: EvaluationConfig,
    extra_k_values: Iterable[int],
    progress: Progress,
) -> EvaluationResult:
    """Compare models, in any form that Client.evaluate accepts, and store one run per k."""
    built_in_names, external_models = parse_model_selection(conn, models)
    # replace() validates each k before the work starts.
    extra_configs = [replace(config, k=k) for k in dict.fromkeys(extra_k_values) if k != config.k]

    folds = []
    for fold_index in range(config.folds or 1):
        fold_config = replace(config, fold_index=fold_index)
        with create_sandbox(
            conn, fold_config, progress, built_in_names, external_models=external_models
        ) as sandbox:
            folds.append(compare_models(sandbox, [extra.k for extra in extra_configs]))
    comparison = _combine_folds(folds, config.split) if config.folds else folds[0]

    notes = comparison.notes
    if config.settings:
        notes.append(f"Set for this run only: {messages.format_settings(config.settings)}.")
    if built_in_names is None and (published_names := list(fetch_published_settings(conn))):
        notes.append(
            f"Omitted, because they were trained on all the data: {', '.join(published_names)}."
        )
    _store_runs(conn, [config, *extra_configs], comparison.trials)
    rows = (trial.metrics for trial in comparison.trials)
    return EvaluationResult(rows, notes, comparison.breakdown, comparison.in_session_fraction)


def _store_runs(
    conn: Connection, configs: Sequence[EvaluationConfig], trials: Sequence[Trial]
) -> None:
    """Store one run per config, with the trials of its k."""
    for config in configs:
        store_run(conn, config, [trial for trial in trials if trial.metrics.k == config.k])
