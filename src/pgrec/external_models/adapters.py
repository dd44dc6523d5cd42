"""Adapters to the libraries that train the models in registry.LIBRARIES.

An adapter takes the training rows, and returns a Scorer or a table in the format WEIGHTS. Its
keyword parameters are the model's settings, and the types of their defaults are the settings'.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from pgrec.common.errors import InputError
from pgrec.common.progress import Progress, ignore_progress
from pgrec.external_models.model_table import WEIGHTS, TrainedModel
from pgrec.external_models.registry import LIBRARIES
from pgrec.external_models.scoring import Scorer, score_users

type Adapter = Callable[..., Scorer | pd.DataFrame]

MAX_MATRIX_DIMENSION = 20_000  # users or movies, for a library that builds a dense square matrix
DEFAULT_SETTING_MAXIMUM = 1000
SETTING_MAXIMUMS = {"regularization": 1e9, "movies": MAX_MATRIX_DIMENSION}
RECENCY_CONFIDENCE = 10  # what implicit_als adds to the confidence of a user's latest interaction
MIN_EASE_WEIGHT = 1e-12


def _select_rated_rows(training_rows: pd.DataFrame) -> pd.DataFrame:
    rated_rows = training_rows.dropna(subset="rating")
    if rated_rows.empty:
        raise InputError(
            "This model requires ratings, and the training rows have none. For watches, use "
            "implicit_als or ease."
        )
    return rated_rows


def _create_cornac_dataset(rows: pd.DataFrame) -> Any:
    from cornac.data import Dataset

    triples = list(zip(rows.user_id, rows.movie_id, rows.rating, strict=True))
    return Dataset.from_uir(triples, seed=0)


def train_als(
    training_rows: pd.DataFrame, factors: int = 50, regularization: float = 0.15, epochs: int = 10
) -> Scorer:
    """Train LensKit's biased matrix factorization on the ratings."""
    from lenskit.als import BiasedMFScorer
    from lenskit.data import ItemList, from_interactions_df
    from lenskit.training import TrainingOptions

    ratings = _select_rated_rows(training_rows)[["user_id", "movie_id", "rating"]]
    dataset = from_interactions_df(ratings.rename(columns={"movie_id": "item_id"}))
    model = BiasedMFScorer(embedding_size=factors, regularization=regularization, epochs=epochs)
    model.train(dataset, TrainingOptions(rng=0))
    items = ItemList.from_vocabulary(model.items)
    known_user_ids = set(ratings.user_id)

    def score_movies(user_id: int) -> Any:
        if user_id not in known_user_ids:
            return None
        user_bias = model.bias.user_biases[model.bias.users.number(user_id)]
        unknown_movie_score = model.bias.global_bias + user_bias
        return np.append(model(user_id, items).scores(), unknown_movie_score)

    return Scorer(items.ids(), score_movies, predicts_ratings=True)


def _compute_confidence(training_rows: pd.DataFrame, half_life: float) -> Any:
    if not half_life:
        return np.ones(len(training_rows))
    recency_ranks = training_rows.groupby("user_id").rated_at.rank("min", ascending=False)
    later_interaction_counts = recency_ranks.fillna(1).to_numpy() - 1
    return 1 + RECENCY_CONFIDENCE * 0.5 ** (later_interaction_counts / half_life)


def train_implicit_als(
    training_rows: pd.DataFrame,
    factors: int = 32,
    regularization: float = 30.0,
    alpha: float = 3.0,
    half_life: float = 0.0,
) -> Scorer:
    """Train implicit's ALS on all interactions.

    half_life, counted in a user's interactions, gives their recent ones a higher confidence. 0
    disables this.
    """
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    user_indexes, user_ids = pd.factorize(training_rows.user_id)
    movie_indexes, movie_ids = pd.factorize(training_rows.movie_id)
    confidence = _compute_confidence(training_rows, half_life)
    with threadpool_limits(1, "blas"):
        model = AlternatingLeastSquares(factors, regularization, alpha, random_state=0)
        model.fit(csr_matrix((confidence, (user_indexes, movie_indexes))), show_progress=False)

    def score_movies(user_id: int) -> Any:
        user_factors = model.user_factors[user_ids.get_loc(user_id)]
        return np.append(model.item_factors @ user_factors, [0.0])

    return Scorer(movie_ids.to_numpy(), score_movies, predicts_ratings=False)


def train_user_knn(training_rows: pd.DataFrame, neighbors: int = 50) -> Scorer:
    """Train Cornac's user-based kNN on the ratings, with Pearson similarity."""
    from cornac.models import UserKNN

    rated_rows = _select_rated_rows(training_rows)
    user_count = rated_rows.user_id.nunique()
    if user_count > MAX_MATRIX_DIMENSION:
        raise InputError(
            f"user_knn compares all pairs of users and supports up to {MAX_MATRIX_DIMENSION:,}, "
            f"but {user_count:,} have ratings. Use als."
        )
    dataset = _create_cornac_dataset(rated_rows)
    model = UserKNN(k=neighbors, similarity="pearson", verbose=False).fit(dataset)

    def score_movies(user_id: int) -> Any:
        user_index = dataset.uid_map.get(user_id)
        if user_index is None:
            return None
        return np.append(model.score(user_index), model.default_score())

    return Scorer(np.array(dataset.item_ids), score_movies, predicts_ratings=True)


def train_ease(
    training_rows: pd.DataFrame,
    regularization: float = 300.0,
    neighbors: int = 100,
    movies: int = 5000,
) -> pd.DataFrame:
    """Train Cornac's EASE on all interactions, and keep each movie's largest positive weights.

    EASE inverts a dense movie-by-movie matrix, so only the `movies` most viewed are used.
    """
    from cornac.models import EASE

    viewer_counts = training_rows.movie_id.value_counts().sort_index()
    most_viewed_ids = viewer_counts.nlargest(movies).index
    selected_rows = training_rows[training_rows.movie_id.isin(most_viewed_ids)]
    dataset = _create_cornac_dataset(selected_rows.assign(rating=1.0))
    weight_matrix = EASE(lamb=regularization, verbose=False).fit(dataset).B
    movie_ids = np.array(dataset.item_ids)
    neighbor_count = min(neighbors, len(movie_ids))
    top_indexes = np.argpartition(-weight_matrix, neighbor_count - 1, axis=1)[:, :neighbor_count]
    weights = pd.DataFrame(
        {
            "movie_id": movie_ids.repeat(neighbor_count),
            "neighbor_id": movie_ids[top_indexes].ravel(),
            "weight": np.take_along_axis(weight_matrix, top_indexes, axis=1).ravel(),
        }
    )
    return weights[weights.weight > MIN_EASE_WEIGHT]


def get_adapter(library_name: str) -> Adapter:
    if library_name not in LIBRARIES:
        raise InputError(f'model must be one of {", ".join(LIBRARIES)}, not "{library_name}".')
    adapter: Adapter = globals()[LIBRARIES[library_name].adapter_name]
    return adapter


def _parse_setting(name: str, value: Any, default: float) -> float:
    """Convert value to the type of default. It must equal default, or be positive and bounded."""
    maximum = SETTING_MAXIMUMS.get(name, DEFAULT_SETTING_MAXIMUM)
    expected_type = "an integer" if isinstance(default, int) else "a number"
    error = InputError(
        f'{name} must be {expected_type} above 0 and at most {maximum:g}, not "{value}".'
    )
    try:
        number = type(default)(value)
        is_truncated = number != float(value)
    except TypeError, ValueError, OverflowError:
        raise error from None
    if is_truncated or (number != default and not 0 < number <= maximum):
        raise error
    return number


@dataclass(frozen=True)
class Library:
    """A model in registry.LIBRARIES, with the settings that override its adapter's defaults."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    def _parse_settings(self, adapter: Adapter) -> dict[str, float]:
        _, *parameters = signature(adapter).parameters.values()
        defaults = {parameter.name: parameter.default for parameter in parameters}
        settings = {}
        for name, value in self.settings.items():
            if name not in defaults:
                raise InputError(
                    f'{self.name} has no setting "{name}". Its settings are {", ".join(defaults)}.'
                )
            settings[name] = _parse_setting(name, value, defaults[name])
        return settings

    def train_model(
        self,
        training_rows: pd.DataFrame,
        pairs: pd.DataFrame | None = None,
        progress: Progress = ignore_progress,
    ) -> TrainedModel:
        """Train the model.

        Args:
            training_rows: The columns user_id, movie_id, rating and rated_at.
            pairs: The columns user_id and movie_id. If set, only these users get a list, and
                these pairs get the predicted ratings.
            progress: Called with each step.

        Returns:
            The model's rows, with its parsed settings.

        Raises:
            InputError: The name or a setting is invalid, training_rows is empty or unsuitable,
                or the library is not installed.
        """
        adapter = get_adapter(self.name)
        settings = self._parse_settings(adapter)
        if training_rows.empty:
            raise InputError("There are no training rows. Load some ratings with `pgrec load`.")
        progress(f"Training {self.name}", None)
        try:
            adapter_result = adapter(training_rows, **settings)
        except ImportError as error:
            spec = LIBRARIES[self.name]
            raise InputError(
                f"{self.name} requires the module {error.name}, which cannot be imported. In a "
                f'clone of pgrec, run `pip install ".[{spec.extra}]"`{spec.install_hint_suffix}.'
            ) from None
        if isinstance(adapter_result, Scorer):
            model = score_users(adapter_result, training_rows, pairs, progress)
        else:
            model = TrainedModel(WEIGHTS, adapter_result)
        model.settings = settings
        return model
