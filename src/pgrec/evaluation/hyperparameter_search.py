"""`tune` without a setting: a coordinate search over all settings of one model."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pgrec.common.errors import InputError
from pgrec.common.progress import Progress
from pgrec.common.rows import Value
from pgrec.database import settings
from pgrec.database.connection import Connection
from pgrec.evaluation import grids, messages
from pgrec.evaluation.config import EvaluationConfig
from pgrec.evaluation.grids import GRIDS, TIME_INDEPENDENT_SETTINGS, Grid
from pgrec.evaluation.metrics import RANKING_METRICS, evaluate_model, has_enough_users, rank_trials
from pgrec.evaluation.results import Metrics, SearchResult, Trial, TunedValue, store_run
from pgrec.evaluation.sandbox import Sandbox, create_sandbox

DEFAULT_TIME_BUDGET_SECONDS = 120
MAX_TIME_BUDGET_SECONDS = 1_000_000
ASCENDING = 1
DESCENDING = -1
_ALL_SETTINGS = "all"  # the column "tuned" of a search in pgrec.evaluations


def get_next_value(grid_values: Sequence[Value], value: Value, direction: int) -> Value | None:
    """Return the grid value after value, in the direction ASCENDING or DESCENDING.

    A number need not be in the grid, and has no successor beyond its end. Strings wrap around.
    """
    if isinstance(value, str):
        return grid_values[(grid_values.index(value) + direction) % len(grid_values)]
    if direction == ASCENDING:
        return min((other for other in grid_values if float(other) > value), default=None)
    return max((other for other in grid_values if float(other) < value), default=None)


class CoordinateSearch:
    """Moves one setting at a time along its grid, while metric improves and time remains."""

    def __init__(
        self, sandbox: Sandbox, model_name: str, metric: str, time_budget_seconds: float
    ) -> None:
        """Start the clock, and evaluate the sandbox's current settings."""
        self.sandbox = sandbox
        self.model_name = model_name
        self.metric = metric
        self.time_budget_seconds = time_budget_seconds
        self.start_time = time.monotonic()
        self.has_timed_out = False
        self.trials: list[Trial] = []
        self.rows: list[TunedValue] = []
        self.initial_trial = self._run_trial("current settings")
        self.best_trial = self.initial_trial

    def _run_trial(self, label: str) -> Trial:
        trial = evaluate_model(self.sandbox, self.model_name, only_metric=self.metric)
        self.trials.append(trial)
        self.rows.append(TunedValue(label, *trial.metrics))
        return trial

    def _try_change(self, changed_settings: Mapping[str, Value], label: str) -> bool:
        """Evaluate the best settings with changed_settings, and return whether they are better."""
        candidate_settings = {**self.best_trial.settings, **changed_settings}
        if any(trial.settings == candidate_settings for trial in self.trials):
            return False
        elapsed_seconds = time.monotonic() - self.start_time
        if elapsed_seconds > self.time_budget_seconds:
            self.has_timed_out = True
            return False
        self.sandbox.progress("Searching the settings", elapsed_seconds / self.time_budget_seconds)
        self.sandbox.apply_settings(candidate_settings)
        trial = self._run_trial(label)
        self.best_trial = rank_trials([self.best_trial, trial], self.metric)[0]
        return self.best_trial is trial

    def _optimize_setting(self, name: str, direction: int) -> None:
        while True:
            value = get_next_value(GRIDS[name].values, self.best_trial.settings[name], direction)
            if value is None or not self._try_change({name: value}, f"{name} = {value}"):
                return

    def optimize_settings(self, setting_names: Sequence[str]) -> None:
        """Repeat passes over setting_names until one finds no improvement."""
        if TIME_INDEPENDENT_SETTINGS.keys() <= set(setting_names):
            self._try_change(TIME_INDEPENDENT_SETTINGS, "ignoring time")
        previous_best_trial = None
        while previous_best_trial is not self.best_trial:
            previous_best_trial = self.best_trial
            for name in setting_names:
                self._optimize_setting(name, ASCENDING)
                self._optimize_setting(name, DESCENDING)

    def get_best_changes(self) -> dict[str, Value]:
        """Return the best settings that differ from the live ones; none if the sample is small."""
        if not has_enough_users(self.sandbox):
            return {}
        return dict(sorted(self.best_trial.settings.items() - self.sandbox.live_settings.items()))


def _describe_search(search: CoordinateSearch) -> list[str]:
    sandbox = search.sandbox
    has_ranking_metrics = search.metric in RANKING_METRICS
    notes = list(messages.describe_split(sandbox, has_ranking_metrics=has_ranking_metrics))
    if search.has_timed_out:
        notes.append(
            f"The search stopped after {search.time_budget_seconds:g} s. --seconds sets this limit."
        )
    metric_label = messages.get_metric_label(search.metric)
    if not has_enough_users(sandbox):
        warning = messages.describe_small_sample(sandbox, "the settings")
        notes.append(f"{warning} Keep the current settings.")
    elif best_changes := search.get_best_changes():
        improvement = messages.describe_improvement(
            sandbox, search.best_trial, search.initial_trial, search.metric
        )
        notes.append(
            f"Best by {metric_label}: {messages.format_settings(best_changes)}, {improvement} "
            "the current settings."
        )
    else:
        notes.append(f"Best by {metric_label}: the current settings of {search.model_name}.")
    return notes


def _get_model_grids(model_name: str) -> dict[str, Grid]:
    model_grids = {
        name: grid for name, grid in GRIDS.items() if grid.model == model_name and grid.is_searched
    }
    if not model_grids:
        tunable_models = dict.fromkeys(grid.model for grid in GRIDS.values() if grid.model)
        raise InputError(
            f'The model "{model_name}" has no settings to search. --model must be one of '
            f"{', '.join(tunable_models)}."
        )
    return model_grids


def _select_setting_names(model_grids: Mapping[str, Grid], metric: str) -> list[str]:
    """Return the settings that are tuned by the kind of metric or, if there are none, all."""
    is_ranking_metric = metric in RANKING_METRICS
    setting_names = [
        name
        for name, grid in model_grids.items()
        if (grid.metric in RANKING_METRICS) == is_ranking_metric
    ]
    return setting_names or list(model_grids)


def _evaluate_on_test(conn: Connection, search: CoordinateSearch) -> Metrics:
    """Fit the best settings on train and validation, evaluate them on test, and store the run."""
    config = replace(search.sandbox.config, on="test")
    progress = search.sandbox.progress
    with create_sandbox(
        conn, config, progress, [search.model_name], setting_overrides=search.get_best_changes()
    ) as sandbox:
        progress("Evaluating on test", None)
        trial = evaluate_model(sandbox, search.model_name, only_metric=search.metric)
    store_run(conn, config, [trial], tuned_setting=_ALL_SETTINGS)
    return trial.metrics


def search_settings(
    conn: Connection,
    model_name: str | None,
    metric: str | None,
    time_budget_seconds: float | None,
    config: EvaluationConfig,
    progress: Progress,
) -> SearchResult:
    """Search a model's settings on validation, evaluate the best on test, and store both runs."""
    if time_budget_seconds is None:
        time_budget_seconds = DEFAULT_TIME_BUDGET_SECONDS
    if not 0 < time_budget_seconds < MAX_TIME_BUDGET_SECONDS:
        raise InputError(
            f"--seconds must be above 0 and below {MAX_TIME_BUDGET_SECONDS:,}, "
            f"not {time_budget_seconds:g}."
        )
    default_model_name = settings.get_active_model(conn)
    if model_name is None or model_name == "auto":
        model_name = default_model_name
    model_grids = _get_model_grids(model_name)
    metric = metric or next(iter(model_grids.values())).metric
    grids.validate_tuning_options(conn, model_name, metric, config)

    with create_sandbox(conn, config, progress, [model_name]) as sandbox:
        search = CoordinateSearch(sandbox, model_name, metric, time_budget_seconds)
        if getattr(search.initial_trial.metrics, metric) is None:
            raise grids.make_missing_metric_error(metric)
        search.optimize_settings(_select_setting_names(model_grids, metric))
        notes = _describe_search(search)
    store_run(conn, config, search.trials, tuned_setting=_ALL_SETTINGS)

    test_metrics = _evaluate_on_test(conn, search)
    if (test_value := getattr(test_metrics, metric)) is not None:
        metric_label = messages.get_metric_label(metric)
        notes.append(
            f"On test, which the search did not use, its {metric_label} is {test_value:.4f}."
        )
    if model_name != default_model_name:
        notes.append(
            f"The default model is {default_model_name}. To switch: pgrec config model {model_name}"
        )
    return SearchResult(search.rows, metric, search.get_best_changes(), test_metrics, notes)
