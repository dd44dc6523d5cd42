"""The parts of an evaluation that need no database."""

import pytest

import pgrec
from pgrec.evaluation.breakdown import pool_breakdowns
from pgrec.evaluation.config import EvaluationConfig, Part
from pgrec.evaluation.hyperparameter_search import ASCENDING, DESCENDING, get_next_value
from pgrec.evaluation.metrics import rank_trials
from pgrec.evaluation.results import Metrics, SegmentMetrics, Trial
from pgrec.evaluation.sandbox_schema import rename_schemas


@pytest.mark.parametrize(
    "script", ["pgrec.x", '"pgrec".x', "PGREC . x", "'pgrec'::regnamespace", "pgrec_model,"]
)
def test_rename_schemas_any_spelling_leaves_no_live_name(script):
    assert "pgrec" not in rename_schemas(script, "sandbox_1").lower()


@pytest.mark.parametrize(
    ("options", "expected_training_parts", "expected_held_out_part"),
    [
        ({}, [Part.TRAIN], Part.VALIDATION),
        ({"on": "test"}, [Part.TRAIN, Part.VALIDATION], Part.TEST),
        ({"split": "none", "on": "test"}, [Part.TRAIN], Part.TRAIN),
    ],
)
def test_config_by_split_and_on_selects_parts(
    options, expected_training_parts, expected_held_out_part
):
    config = EvaluationConfig(**options)
    assert config.training_parts == expected_training_parts
    assert config.held_out_part is expected_held_out_part


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"split": "weekly"}, "--split must be"),
        ({"on": "train"}, "--on must be"),
        ({"k": 2.5}, "-k must be"),
        ({"seed": 2**63}, "--seed must be"),
        ({"split": "random", "folds": 1}, "--folds must be"),
        ({"liked": float("nan")}, "--liked must be"),
    ],
)
def test_config_invalid_value_raises_error_naming_option(options, expected_message):
    with pytest.raises(pgrec.InputError, match=expected_message):
        EvaluationConfig(**options)


@pytest.mark.parametrize(("metric", "expected_ids"), [("rmse", [1, 2, 0]), ("ndcg", [0, 1, 2])])
def test_rank_trials_tie_within_rounding_error_keeps_order(metric, expected_ids):
    trials = [
        Trial(trial_id, Metrics("model", **{metric: value}), {}, {})
        for trial_id, value in enumerate([0.9, 0.1 + 0.2, 0.3, None])
    ]
    assert [trial.trial_id for trial in rank_trials(trials, metric)] == expected_ids


@pytest.mark.parametrize(
    ("grid_values", "value", "direction", "expected"),
    [
        ((1, 2, 5), 2, ASCENDING, 5),
        ((1, 2, 5), 3, DESCENDING, 2),
        ((1, 2, 5), 5, ASCENDING, None),
        (("a", "b"), "b", ASCENDING, "a"),
    ],
)
def test_get_next_value_by_direction_returns_adjacent_grid_value(
    grid_values, value, direction, expected
):
    assert get_next_value(grid_values, value, direction) == expected


@pytest.mark.parametrize(
    ("fold_values", "expected"),
    [
        ([(1, 1.0), (3, 0.0)], (4, 0.25)),
        ([(0, None), (2, 0.5)], (2, 0.5)),
        ([(0, None), (0, None)], (0, None)),
    ],
)
def test_pool_breakdowns_several_folds_weights_ndcg_by_user_count(fold_values, expected):
    segment = ("model", 10, "history", "none")
    breakdowns = [[SegmentMetrics(*segment, *values)] for values in fold_values]
    assert pool_breakdowns(breakdowns) == [SegmentMetrics(*segment, *expected)]
