"""The results of `evaluate` and `tune`, and their storage in pgrec.evaluation_runs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from psycopg.types.json import Jsonb

from pgrec.common.rows import Rows, Value
from pgrec.database.connection import Connection, execute_query
from pgrec.evaluation.config import DEFAULT_K, EvaluationConfig


class Metrics(NamedTuple):
    """The metrics of one model at one list length. A metric that does not apply is None.

    The field names are also JSON keys in pgrec.evaluation_runs.

    Attributes:
        model: The model's name.
        rmse: The root mean squared error of the clipped predictions.
        mae: The mean absolute error of the clipped predictions.
        precision: Hits / k, averaged over the users who have a relevant movie.
        recall: Hits / relevant movies, averaged over those users.
        ndcg: The normalized discounted cumulative gain, averaged over those users.
        hit_rate: The fraction of those users who have a hit.
        coverage: The fraction of the available movies that are in any of their lists.
        n_users: The number of evaluated users.
        n_ratings: The number of held-out rows.
        rmse_margin: Half the width of the 95% confidence interval of rmse.
        precision_margin: The same for precision.
        ndcg_margin: The same for ndcg.
        k: The length of the lists.
    """

    model: str
    rmse: float | None = None
    mae: float | None = None
    precision: float | None = None
    recall: float | None = None
    ndcg: float | None = None
    hit_rate: float | None = None
    coverage: float | None = None
    n_users: int = 0
    n_ratings: int = 0
    rmse_margin: float | None = None
    precision_margin: float | None = None
    ndcg_margin: float | None = None
    k: int = DEFAULT_K


class SegmentMetrics(NamedTuple):
    """The NDCG of one model at one list length, over one kind of request.

    Attributes:
        model: The model's name.
        k: The length of the lists.
        dimension: "session" or "history". The segments of each partition the evaluated users.
        segment: For "session", "in session" or "not in session". For "history", the number of
            ratings and watches that the request can read: "none", "1-4", "5-19", "20-99" or "100+".
        n_users: The number of evaluated users in the segment. With folds, the sum over the folds.
        ndcg: The mean NDCG of those users, or None if there are none.
    """

    model: str
    k: int
    dimension: str
    segment: str
    n_users: int
    ndcg: float | None


class TunedValue(NamedTuple):
    """One trial of `tune`: a value, followed by the fields of Metrics.

    Attributes:
        value: The setting's value or, in a search, a description of the changed settings.
    """

    value: Value
    model: str
    rmse: float | None
    mae: float | None
    precision: float | None
    recall: float | None
    ndcg: float | None
    hit_rate: float | None
    coverage: float | None
    n_users: int
    n_ratings: int
    rmse_margin: float | None
    precision_margin: float | None
    ndcg_margin: float | None
    k: int


class Trial(NamedTuple):
    """The evaluation of one model with one set of settings."""

    trial_id: int
    """The suffix of the trial's per-user tables in the sandbox."""
    metrics: Metrics
    settings: Mapping[str, Value]
    fallback_rates: Mapping[str, float]
    """For an external model, the fraction of the lists ("ndcg") and of the predictions ("rmse")
    that a fallback model served."""


class EvaluationResult(Rows[Metrics]):
    """The result of Client.evaluate: a list with one Metrics per list length and model.

    Each argument except rows is also an attribute.

    Args:
        rows: The list's items.
        notes: Sentences that describe the split and compare the models.
        breakdown: One SegmentMetrics per list length, model that makes lists, and segment.
        in_session_fraction: The fraction of the evaluated requests that were inside a session, or
            None if no list was evaluated.
    """

    def __init__(
        self,
        rows: Iterable[Metrics],
        notes: list[str],
        breakdown: Iterable[SegmentMetrics] = (),
        in_session_fraction: float | None = None,
    ) -> None:
        super().__init__(Metrics, rows)
        self.notes = notes
        self.breakdown = Rows(SegmentMetrics, breakdown)
        self.in_session_fraction = in_session_fraction


class TuningResult(Rows[TunedValue]):
    """The result of Client.tune with a setting: a list with one TunedValue per value.

    Each argument except rows is also an attribute.

    Args:
        rows: The list's items.
        setting: The name of the tuned setting.
        metric: The name of the metric by which the values were compared.
        best: The best value. In a tie, it is the current one.
        notes: Sentences that describe the split and compare the values.
    """

    def __init__(
        self, rows: Iterable[TunedValue], setting: str, metric: str, best: Value, notes: list[str]
    ) -> None:
        super().__init__(TunedValue, rows)
        self.setting = setting
        self.metric = metric
        self.best = best
        self.notes = notes


class SearchResult(Rows[TunedValue]):
    """The result of Client.tune without a setting: a list with one TunedValue per trial.

    Each argument except rows is also an attribute.

    Args:
        rows: The list's items. The first is the trial of the current settings.
        metric: The name of the metric by which the trials were compared.
        best: The settings whose best value differs from the current one.
        test: The metrics of the best settings on the test part.
        notes: Sentences that describe the split and the outcome.
    """

    def __init__(
        self,
        rows: Iterable[TunedValue],
        metric: str,
        best: dict[str, Value],
        test: Metrics,
        notes: list[str],
    ) -> None:
        super().__init__(TunedValue, rows)
        self.metric = metric
        self.best = best
        self.test = test
        self.notes = notes


def store_run(
    conn: Connection,
    config: EvaluationConfig,
    trials: Sequence[Trial],
    tuned_setting: str | None = None,
) -> None:
    """Insert a row into pgrec.evaluation_runs. The view pgrec.evaluations reads its JSON keys."""
    # The conversions turn NumPy scalars into types that JSON can encode.
    protocol = {
        "split": config.split,
        "held_out": config.on if config.has_holdout else None,
        "k": int(config.k),
        "liked": config.liked,
        "include_seen": bool(config.include_seen),
        "seed": int(config.seed),
        "folds": None if config.folds is None else int(config.folds),
        "tuned": tuned_setting,
    }
    results = [trial.metrics._asdict() | {"settings": trial.settings} for trial in trials]
    execute_query(conn, "queries/client/evaluation:insert_run", [Jsonb(protocol), Jsonb(results)])
