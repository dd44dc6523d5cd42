"""The accuracy tables of docs/models.md: models are tuned on validation data and scored on test data.

The next-session rows count only liked movies, and are the mean of validation and test.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import pgrec
from benchmarks.harness import create_embedded_server
from benchmarks.markdown import print_header, print_row
from pgrec.evaluation.results import Metrics
from pgrec.external_models.adapters import Library

type RatingScale = tuple[float, float]
type MetricByModel = dict[str, float]

SPLITS = ("user-time", "next-session", "global-time", "replay", "random")


class Dataset(NamedTuple):
    directory_name: str
    scale: RatingScale
    has_times: bool = True
    """If false, the times are removed after the load."""

    @property
    def splits(self) -> Sequence[str]:
        """Without times, user-time is the same as random, and the other splits are undefined."""
        return SPLITS if self.has_times else ("user-time",)


class PeerGrid(NamedTuple):
    selection_metric: str
    candidates: list[dict[str, Any]]


DATASETS = {
    "MovieLens": Dataset("ml-latest-small", (0.5, 5)),
    "MovieTweetings": Dataset("movietweetings-100k", (0, 10)),
    "MovieLens-untimed": Dataset("ml-latest-small", (0.5, 5), has_times=False),
}
# On next-session, a relevant movie has a rating of at least this fraction of the scale's maximum.
LIKED_FRACTION = 0.8
BUILT_IN_MODELS = ["personal", "popularity", "baseline", "trending"]
TRENDING_DAYS_GRID = [7, 14, 30, 90, 365]
# EASE is served by personal's item-kNN scoring, which gives it the same recency weighting.
PEER_GRIDS = {
    "ease": PeerGrid("ndcg", [{"regularization": 100}, {"regularization": 500}]),
    "implicit_als": PeerGrid(
        "ndcg",
        [
            {"factors": factors, "half_life": half_life}
            for factors in (32, 96)
            for half_life in (0, 2)
        ],
    ),
    "als": PeerGrid("rmse", [{"regularization": 0.1}, {"regularization": 0.3}]),
    "user_knn": PeerGrid("rmse", [{"neighbors": 20}, {"neighbors": 80}]),
}
SURPRISE = "Surprise"
MODELS = [*BUILT_IN_MODELS, *PEER_GRIDS, SURPRISE]
# Diversity re-ranking would lower EASE's accuracy.
PEER_SETTINGS = {"variety": 0}
# If the held-out ratings are not the most recent, all likes get the same weight.
TIME_INDEPENDENT_PEER_SETTINGS = {"half_life": 10**6, "recent_likes": 100, "taste_likes": 100}


def _evaluate_built_in_models(
    db: pgrec.Client, names: list[str], parts: Sequence[str], protocol: dict[str, Any]
) -> list[Metrics]:
    """Return one row per model and part. trending gets the best window on the validation data."""
    if not names:
        return []
    settings = {}
    if "trending" in names:
        settings["trending_days"] = db.tune("trending_days", TRENDING_DAYS_GRID, **protocol).best
    return [
        row for part in parts for row in db.evaluate(names, on=part, settings=settings, **protocol)
    ]


def _evaluate_peer(
    db: pgrec.Client, name: str, parts: Sequence[str], protocol: dict[str, Any]
) -> list[Metrics]:
    """Return one row per part, with the parameters that score best on the validation data."""
    grid = PEER_GRIDS[name]
    candidates = {
        f"{name}{index}": Library(name, parameters)
        for index, parameters in enumerate(grid.candidates)
    }
    validation_rows = db.evaluate(candidates, **protocol)
    if grid.selection_metric == "rmse":
        best_row = min(validation_rows, key=lambda row: row.rmse)
    else:
        best_row = max(validation_rows, key=lambda row: row.ndcg)
    (test_row,) = db.evaluate({name: candidates[best_row.model]}, on="test", **protocol)
    rows_by_part = {"validation": best_row._replace(model=name), "test": test_row}
    return [rows_by_part[part] for part in parts]


def _compute_surprise_rmse(
    db: pgrec.Client, split: str, scale: RatingScale, parts: Sequence[str]
) -> float:
    """Return the mean RMSE over parts of the best of three Surprise models.

    On the split replay, Surprise does not use the later ratings, which would need a refit.
    """
    import surprise

    def compute_rmse(model: Any, partition: str) -> float:
        with tempfile.TemporaryDirectory() as directory:
            db.split(directory, split=split, on=partition)
            training = pd.read_csv(f"{directory}/train.csv").iloc[:, :3]
            held_out = pd.read_csv(f"{directory}/{partition}.csv").iloc[:, :3]
        dataset = surprise.Dataset.load_from_df(training, surprise.Reader(rating_scale=scale))
        model.fit(dataset.build_full_trainset())
        predictions = model.test(held_out.to_numpy().tolist())
        errors = [prediction.est - prediction.r_ui for prediction in predictions]
        return float(np.sqrt(np.mean(np.square(errors))))

    item_similarity = {"name": "pearson_baseline", "user_based": False}
    models = [
        surprise.BaselineOnly(verbose=False),
        surprise.SVD(reg_all=0.05, random_state=0),
        surprise.KNNBaseline(sim_options=item_similarity, verbose=False),
    ]
    best_model = min(models, key=lambda model: compute_rmse(model, "validation"))
    return fmean(compute_rmse(best_model, part) for part in parts)


def _average_by_model(rows: Sequence[Metrics], metric: str) -> MetricByModel:
    """Return the mean of metric over the rows of each model that has it."""
    values_by_model: dict[str, list[float]] = {}
    for row in rows:
        if (value := getattr(row, metric)) is not None:
            values_by_model.setdefault(row.model, []).append(value)
    return {model: fmean(values) for model, values in values_by_model.items()}


def _evaluate_split(
    db: pgrec.Client, dataset: Dataset, split: str, models: Sequence[str]
) -> tuple[MetricByModel, MetricByModel]:
    """Return the NDCG and the RMSE of models."""
    print(f"{db.target.name}, {split}", file=sys.stderr)
    protocol: dict[str, Any] = {"split": split}
    parts = ["test"]
    if split == "next-session":
        protocol["liked"] = LIKED_FRACTION * dataset.scale[1]
        parts = ["validation", "test"]  # each has only half of the users
    peer_settings = dict(PEER_SETTINGS)
    if split == "random" or not dataset.has_times:
        peer_settings |= TIME_INDEPENDENT_PEER_SETTINGS

    built_in_names = [name for name in models if name in BUILT_IN_MODELS]
    rows = _evaluate_built_in_models(db, built_in_names, parts, protocol)
    for name in models:
        if name in PEER_GRIDS:
            rows += _evaluate_peer(db, name, parts, protocol | {"settings": peer_settings})
    rmse_by_model = _average_by_model(rows, "rmse")
    if SURPRISE in models:
        rmse_by_model[SURPRISE] = _compute_surprise_rmse(db, split, dataset.scale, parts)
    return _average_by_model(rows, "ndcg"), rmse_by_model


def _print_metric_table(
    metric_name: str,
    results: dict[tuple[str, str], MetricByModel],
    select_best: Callable[[list[str]], str],
) -> None:
    """Print a row for each (dataset, split) in results, with the best rounded values in bold."""
    models = list(next(iter(results.values())))
    if not models:
        return
    print_header(
        metric_name, "Split", *(f"`{model}`" if model.islower() else model for model in models)
    )
    for (dataset_name, split), metric_by_model in results.items():
        cells = [f"{metric_by_model[model]:.3f}" for model in models]
        best_cell = select_best(cells)
        print_row(
            dataset_name,
            f"`{split}`",
            *(f"**{cell}**" if cell == best_cell else cell for cell in cells),
        )


def _select_splits(dataset: Dataset, requested_splits: Sequence[str] | None) -> list[str]:
    return [split for split in dataset.splits if split in (requested_splits or SPLITS)]


def _parse_arguments() -> argparse.Namespace:
    directory_names = " and ".join(
        sorted({dataset.directory_name for dataset in DATASETS.values()})
    )
    parser = argparse.ArgumentParser(prog="make accuracy ARGS=...", description=__doc__)
    parser.add_argument(
        "data_directory",
        nargs="?",
        default=os.environ.get("PGREC_DATA_DIR"),
        help=f"contains {directory_names}; default: PGREC_DATA_DIR",
    )
    parser.add_argument("--only", choices=DATASETS, help="evaluate only this dataset")
    parser.add_argument(
        "--split", action="append", choices=SPLITS, help="repeatable; default: all splits"
    )
    parser.add_argument(
        "--model", action="append", choices=MODELS, help="repeatable; default: all models"
    )
    arguments = parser.parse_args()
    if arguments.only and not _select_splits(DATASETS[arguments.only], arguments.split):
        valid_splits = ", ".join(DATASETS[arguments.only].splits)
        parser.error(f"--only {arguments.only} requires --split {valid_splits}")
    if not arguments.data_directory:
        parser.error(f"set data_directory or PGREC_DATA_DIR to a directory with {directory_names}")
    return arguments


def _load_dataset(db: pgrec.Client, dataset: Dataset, data_directory: str) -> None:
    db.load(Path(data_directory, dataset.directory_name), scale=dataset.scale)
    if not dataset.has_times:
        with db.connection() as conn:
            conn.execute("UPDATE pgrec.ratings SET rated_at = NULL")
    db.config("model", "popularity")  # the fallback for users unknown to a peer


def main() -> None:
    arguments = _parse_arguments()
    os.environ.pop("PGREC_DB", None)
    dataset_names = [arguments.only] if arguments.only else list(DATASETS)
    models = [name for name in MODELS if name in (arguments.model or MODELS)]
    ndcg_results = {}
    rmse_results = {}
    with create_embedded_server():
        for dataset_name in dataset_names:
            dataset = DATASETS[dataset_name]
            if not (splits := _select_splits(dataset, arguments.split)):
                continue
            with pgrec.connect(dataset_name.lower()) as db:
                _load_dataset(db, dataset, arguments.data_directory)
                for split in splits:
                    ndcg_by_model, rmse_by_model = _evaluate_split(db, dataset, split, models)
                    ndcg_results[dataset_name, split] = ndcg_by_model
                    rmse_results[dataset_name, split] = rmse_by_model
    _print_metric_table("NDCG@10", ndcg_results, max)
    _print_metric_table("RMSE", rmse_results, min)


if __name__ == "__main__":
    main()
