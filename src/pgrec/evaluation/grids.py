"""The values that `tune` tries for each setting, and the metric that compares them."""

from collections.abc import Sequence
from typing import NamedTuple

from pgrec.common.errors import InputError
from pgrec.common.rows import Value
from pgrec.database.connection import Connection, execute_query
from pgrec.evaluation.config import EvaluationConfig, Part
from pgrec.evaluation.metrics import ERROR_METRICS, RANKING_METRICS

NO_DECAY_HALF_LIFE = 1_000_000


class Grid(NamedTuple):
    """The defaults for tuning one setting."""

    model: str | None
    """The model that is evaluated. None for the setting "model", whose values are models."""
    metric: str
    values: Sequence[Value]
    is_searched: bool = True
    """Whether the search over all settings of the model includes this one."""


_DAMPING_GRID = Grid("baseline", "rmse", (0, 1, 2, 5, 10, 15, 25, 50))
GRIDS = {
    "model": Grid(None, "ndcg", ()),
    "bias_method": Grid("baseline", "rmse", ("independent", "user_first", "alternating")),
    "user_damping": _DAMPING_GRID,
    "movie_damping": _DAMPING_GRID,
    "bias_iterations": Grid("baseline", "rmse", (1, 2, 3, 5, 10, 20), is_searched=False),
    "shrinkage": Grid("bayesian", "rmse", (1, 2, 3, 5, 10, 20, 50, 100)),
    "trending_days": Grid("trending", "ndcg", (7, 30, 90, 180, 365, 1000)),
    "half_life": Grid("personal", "ndcg", (1, 2, 5, 10, 30, NO_DECAY_HALF_LIFE)),
    "recent_likes": Grid("personal", "ndcg", (3, 8, 15, 40, 100)),
    "taste_likes": Grid("personal", "ndcg", (8, 15, 25, 50, 100)),
    "momentum": Grid("personal", "ndcg", (0, 0.3, 0.55, 0.8, 1.1)),
    "taste_window": Grid("personal", "ndcg", (15, 30, 60, 120)),
    "neighbor_window": Grid("personal", "ndcg", (4, 8, 13, 30, 60)),
    "genre_weight": Grid("personal", "ndcg", (0, 0.15, 0.3, 0.5, 0.7)),
    "neighbor_shrinkage": Grid("personal", "ndcg", (0, 10, 20, 60, 120, 250)),
    "taste_neighbors": Grid("personal", "ndcg", (20, 35, 70, 140)),
    "neighbors": Grid("personal", "ndcg", (25, 50, 70, 100, 200)),
    "session_minutes": Grid("personal", "ndcg", (10, 60, 360, 1440, 10080)),
    # These two trade accuracy for list diversity and refresh time, which no metric measures.
    "variety": Grid("personal", "ndcg", (0, 0.2, 0.5, 1, 3), is_searched=False),
    "neighbor_sample": Grid("personal", "ndcg", (25, 50, 100, 200, 500), is_searched=False),
    "personal_weight": Grid("personal", "rmse", (0, 0.4, 0.6, 0.8, 1, 1.2)),
}

TIME_INDEPENDENT_SETTINGS: dict[str, Value] = {
    "half_life": NO_DECAY_HALF_LIFE,
    "recent_likes": 100,
    "taste_likes": 100,
    "momentum": 0,
    "taste_window": 60,
}
"""Values that improve accuracy only in combination, if time does not predict the held-out rows."""


def fetch_ranking_models(conn: Connection) -> dict[str, bool]:
    """Return the built-in models that make lists, each with whether it also predicts ratings."""
    return dict(execute_query(conn, "queries/client/evaluation:list_ranking_models").fetchall())


def validate_tuning_options(
    conn: Connection, model_name: str | None, metric: str, config: EvaluationConfig
) -> None:
    """Raise InputError unless config holds out the validation part and the model has metric."""
    if config.held_out_part is not Part.VALIDATION:
        raise InputError(
            "tune evaluates only on the validation part, so that the test metrics stay unbiased. "
            'Do not use --split none or on="test".'
        )
    allowed_metrics: tuple[str, ...] = RANKING_METRICS
    if model_name is None or fetch_ranking_models(conn)[model_name]:
        allowed_metrics = (*ERROR_METRICS, *RANKING_METRICS)
    if metric not in allowed_metrics:
        raise InputError(f'--metric must be one of {", ".join(allowed_metrics)}, not "{metric}".')


def make_missing_metric_error(metric: str) -> InputError:
    return InputError(
        f"Cannot compute {metric} on the validation part. Use another --metric or a lower --liked."
    )
