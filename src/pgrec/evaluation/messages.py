"""The sentences in the `notes` of a result."""

from collections.abc import Iterator, Mapping, Sequence

from pgrec.common.rows import Value
from pgrec.common.text import format_count
from pgrec.evaluation.metrics import is_difference_significant, rank_trials
from pgrec.evaluation.results import Trial
from pgrec.evaluation.sandbox import Sandbox

POPULARITY_SCALED_WARNING = (
    "popularity_scaled shows that a count is a poor rating prediction. Its RMSE is not comparable "
    "with the ranking metrics."
)
# A model with a higher fallback rate is named together with its fallback.
MAX_UNMENTIONED_FALLBACK_RATE = 0.1
# With a higher fraction of requests inside a session, a note suggests the split next-session.
MAX_UNMENTIONED_IN_SESSION_FRACTION = 0.5

_METRIC_LABELS = {"rmse": "RMSE", "mae": "MAE", "ndcg": "NDCG", "hit_rate": "hit rate"}
_SPLIT_PURPOSES = {
    "user-time": "This split measures whether a model finds each user's next movies, given other "
    "users' later ratings.",
    "global-time": "This split measures a model whose lists are computed once and never updated.",
    "random": "This split measures whether a model finds movies from anywhere in a user's history.",
}
_FALLBACK_DESCRIPTIONS = {
    "ndcg": "users, who got the default model",
    "rmse": "ratings, which got a fallback",
}


def get_metric_label(metric: str) -> str:
    return _METRIC_LABELS.get(metric, metric)


def format_settings(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in values.items())


def _format_part_sizes(sandbox: Sandbox) -> str:
    statistics = sandbox.statistics
    if sandbox.config.split == "next-session":  # the other part's rows are training rows
        return (
            f"{statistics.train_count:,} train and {statistics.held_out_count:,} "
            f"{sandbox.config.on} ratings"
        )
    return (
        f"{statistics.train_count:,} train, {statistics.validation_count:,} validation and "
        f"{statistics.test_count:,} test ratings"
    )


def describe_split(sandbox: Sandbox, *, has_ranking_metrics: bool) -> Iterator[str]:
    """Yield the split's sizes, its purpose, and its effects on the metrics."""
    config = sandbox.config
    statistics = sandbox.statistics
    if not config.has_holdout:
        yield (
            f"No split: evaluated on the {format_count(statistics.train_count, 'training rating')}"
            ", which overestimates every model, and a flexible model most."
        )
        return
    yield (
        f"Split {config.split}: {_format_part_sizes(sandbox)}. Evaluated on {config.on}, with "
        f"{format_count(statistics.cold_movie_count, 'movie')} absent from train."
    )
    if config.split == "replay":
        yield "This split estimates a model's accuracy in production."
    elif config.split == "next-session":
        yield (
            "This split measures the list for a user who returns after more than "
            f"{format_count(statistics.session_minutes, 'minute')}. It holds out the start of the "
            f"last session of {format_count(statistics.user_count, 'user')}."
        )
    elif statistics.has_distinct_times:
        yield f"{_SPLIT_PURPOSES[config.split]} For its accuracy in production, use --split replay."
    yield from _describe_special_rows(sandbox)
    if has_ranking_metrics:
        yield from _describe_ranking_limits(sandbox)


def _describe_special_rows(sandbox: Sandbox) -> Iterator[str]:
    """Yield how the split treated the untimed and the replayed rows."""
    config = sandbox.config
    statistics = sandbox.statistics
    if config.split == "user-time" and statistics.untimed_user_count:
        yield (
            f"Untimed users ({statistics.untimed_user_count:,} of {statistics.user_count:,}) were "
            f"split at random, with seed {config.seed}."
        )
    if statistics.replayed_count:
        yield (
            f"After the fit, {format_count(statistics.replayed_count, 'later rating')} joined "
            f"their users' histories. Up to ten of each user's next ones count as {config.on}."
        )
    trains_on_untimed_rows = config.has_global_cutoff or config.split == "next-session"
    if trains_on_untimed_rows and statistics.untimed_row_count:
        untimed_ratings = format_count(statistics.untimed_row_count, "rating")
        yield f"Train also contains {untimed_ratings} without a time."


def _describe_ranking_limits(sandbox: Sandbox) -> Iterator[str]:
    config = sandbox.config
    statistics = sandbox.statistics
    if not statistics.ranking_user_count:
        yield f"No held-out rating reaches --liked {config.liked:g}, so no list was evaluated."
    elif statistics.fraction_below_k:
        yield (
            f"{statistics.fraction_below_k:.1%} of users have fewer than {config.k} relevant "
            f"movies, so precision@{config.k} cannot exceed {statistics.max_precision:.3f}."
        )


def describe_sessions(in_session_fraction: float | None, split: str) -> Iterator[str]:
    """Yield the fraction of the requests that were inside a session, if a list was evaluated."""
    if in_session_fraction is None:
        return
    note = f"{in_session_fraction:.1%} of the requests were inside a session."
    if (
        split in ("user-time", "replay")
        and in_session_fraction > MAX_UNMENTIONED_IN_SESSION_FRACTION
    ):
        note += " For users who return later, use --split next-session."
    yield note


def describe_fallbacks(trials: Sequence[Trial]) -> Iterator[str]:
    for trial in trials:
        for metric, fallback_rate in trial.fallback_rates.items():
            if fallback_rate:
                yield (
                    f"{trial.metrics.model} had no result for {fallback_rate:.1%} of the "
                    f"{_FALLBACK_DESCRIPTIONS[metric]} and are included in its metrics."
                )


def describe_small_sample(sandbox: Sandbox, compared_items: str) -> str:
    evaluated_users = format_count(sandbox.statistics.user_count, "user")
    return f"Too little data to compare {compared_items}: {evaluated_users} evaluated."


def describe_improvement(
    sandbox: Sandbox, best_trial: Trial, current_trial: Trial, metric: str
) -> str:
    """Return the words that go between the names of the best and the current trial."""
    if is_difference_significant(sandbox, best_trial, current_trial, metric):
        return "significantly better than"
    return "not significantly better than"


def describe_lift(trials: Sequence[Trial]) -> Iterator[str]:
    """Yield each model's precision as a multiple of that of the model "random"."""
    precisions = {
        trial.metrics.model: trial.metrics.precision or 0
        for trial in rank_trials(trials, "precision")
    }
    random_precision = precisions.pop("random", None)
    if random_precision == 0:
        yield "random had no hits, so the lift over it is undefined."
    elif random_precision is not None and precisions:
        lifts = (f"{name} {value / random_precision:.1f}×" for name, value in precisions.items())
        yield f"Lift in precision over random: {', '.join(lifts)}."


def _format_model_name(trial: Trial, metric: str) -> str:
    if trial.fallback_rates.get(metric, 0) > MAX_UNMENTIONED_FALLBACK_RATE:
        return f"{trial.metrics.model} with its fallback"
    return trial.metrics.model


def describe_best_model(sandbox: Sandbox, trials: Sequence[Trial], metric: str) -> Iterator[str]:
    """Yield whether the best model by metric is significantly ahead of the second."""
    ranked_trials = rank_trials(trials, metric)
    if len(ranked_trials) < 2:
        return
    best_trial, second_trial = ranked_trials[:2]
    best_name = _format_model_name(best_trial, metric)
    second_name = _format_model_name(second_trial, metric)
    label = get_metric_label(metric)
    if is_difference_significant(sandbox, best_trial, second_trial, metric):
        yield f"{best_name} has the best {label}, significantly ahead of {second_name}."
    else:
        yield f"On {label}, {best_name} and {second_name} do not differ significantly."


def suggest_default_model(sandbox: Sandbox, trials: Sequence[Trial]) -> Iterator[str]:
    """Yield a command to change the default model, if another has a significantly better NDCG."""
    ranked_trials = rank_trials(trials, "ndcg")
    default_name = sandbox.resolve_model_name(sandbox.live_settings["model"])
    default_trial = {trial.metrics.model: trial for trial in ranked_trials}.get(default_name)
    if default_trial is None:
        return
    best_trial = ranked_trials[0]
    if not is_difference_significant(sandbox, best_trial, default_trial, "ndcg"):
        return
    best_name = best_trial.metrics.model
    instruction = f"pgrec config model {best_name}"
    if sandbox.models[best_name].is_external:
        instruction = f"train or publish it, then {instruction}"
    yield f"{best_name} outperforms the current default, {default_name}. To switch: {instruction}"
