"""A copy of the model that is fitted on the training rows, in a transaction that is rolled back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from pgrec.common.errors import NotFoundError
from pgrec.common.progress import Progress
from pgrec.common.rows import Value
from pgrec.database import settings
from pgrec.database.connection import Connection, open_transaction
from pgrec.evaluation.config import EvaluationConfig, Part
from pgrec.evaluation.sandbox_schema import SandboxSchema
from pgrec.evaluation.splits import Split

if TYPE_CHECKING:
    import pandas as pd

    from pgrec.external_models.adapters import Library
    from pgrec.external_models.model_table import KnownIds

type ExternalModel = Library | Callable[[pd.DataFrame], pd.DataFrame]

# A change to one of these invalidates the training snapshot.
_SNAPSHOT_SETTINGS = ("trending_days", "bias_method")


class ModelInfo(NamedTuple):
    """A row of pgrec_model.models."""

    candidate_source: str | None
    predicts_ratings: bool

    @property
    def makes_lists(self) -> bool:
        return self.candidate_source is not None

    @property
    def is_external(self) -> bool:
        return self.candidate_source in ("weights", "scores")

    @property
    def uses_neighbors(self) -> bool:
        return self.candidate_source == "item_knn"

    @property
    def predicts_per_request(self) -> bool:
        """Whether a prediction needs a request, rather than a formula over the statistics."""
        return self.uses_neighbors or self.candidate_source == "scores"


def read_setting_values(conn: Connection, schema_name: str = "pgrec") -> dict[str, Value]:
    return {setting.name: setting.value for setting in settings.read_settings(conn, schema_name)}


class Sandbox:
    """A split, and the models that are fitted on its training parts. See create_sandbox.

    Attributes:
        models: The models to evaluate, by name.
        statistics: The sizes of the split.
        live_settings: The settings of the live schema.
        fitted_settings: The settings of the sandbox's latest fit.
        trial_ids: A sequence of unique numbers for the per-user tables of trials.
    """

    def __init__(
        self,
        conn: Connection,
        config: EvaluationConfig,
        progress: Progress,
        model_names: Sequence[str] | None,
        setting_overrides: Mapping[str, Value],
        has_external_models: bool,
    ) -> None:
        self.conn = conn
        self.config = config
        self.progress = progress
        self.schema = SandboxSchema(conn)
        self.live_settings = read_setting_values(conn)
        self.trial_ids = count(1)

        progress("Splitting the ratings", None)
        self._split = Split(self.schema, config)
        self._split.create_interaction_views(include_replayed=False)

        progress("Fitting", None)
        self.schema.install_model()
        self._split.create_requests()
        self._auto_model_name: str = self.schema.fetch_scalar("sandbox:resolve_auto_model")
        self.models = self._select_models(model_names)
        # An external model falls back on the default model, which may use the neighbors.
        self._needs_neighbors = has_external_models or any(
            model.uses_neighbors for model in self.models.values()
        )
        self.store_settings({**config.settings, **setting_overrides})
        self.fitted_settings = read_setting_values(conn, self.schema.name)
        self._fit_model(baselines_only=not self._needs_neighbors, keep_snapshot=False)
        self.statistics = self._split.fetch_statistics()

    def resolve_model_name(self, name: Value) -> str:
        """Return name or, for "auto", the model that it selects on the complete data."""
        return self._auto_model_name if name == "auto" else str(name)

    def _list_models(self) -> dict[str, ModelInfo]:
        rows = self.schema.execute_query("sandbox:list_models")
        return {name: ModelInfo(*columns) for name, *columns in rows}

    def _select_models(self, model_names: Sequence[str] | None) -> dict[str, ModelInfo]:
        available_models = self._list_models()
        if model_names is None:
            return available_models
        selected_models = {}
        for name in map(self.resolve_model_name, model_names):
            if name not in available_models:
                raise NotFoundError(
                    f"There is no model called '{name}'. Use {', '.join(available_models)}."
                )
            selected_models[name] = available_models[name]
        return selected_models

    def _fit_model(self, *, baselines_only: bool, keep_snapshot: bool) -> None:
        """Fit on the training parts. In a replay, later requests also see the replayed part."""
        is_replay = self.config.split == "replay"
        if is_replay:
            self._split.create_interaction_views(include_replayed=False)
        self.schema.execute_query(
            "sandbox:refit_model", baselines_only=baselines_only, keep_snapshot=keep_snapshot
        )
        if is_replay:
            self._split.create_interaction_views(include_replayed=True)

    def store_settings(self, values: Mapping[str, Value]) -> None:
        """Validate and store settings in the sandbox, without a refit."""
        self.schema.store_settings(values)

    def apply_settings(self, values: Mapping[str, Value]) -> None:
        """Store settings in the sandbox, and refit only the stages that depend on the changes."""
        self.store_settings(values)
        previous_settings = self.fitted_settings
        self.fitted_settings = read_setting_values(self.conn, self.schema.name)
        changed_names = {
            name for name, value in self.fitted_settings.items() if value != previous_settings[name]
        }
        changed_names.discard("model")  # selects among fitted models
        if not changed_names:
            return
        keep_snapshot = changed_names.isdisjoint(_SNAPSHOT_SETTINGS)
        rebuild_neighbors = self._needs_neighbors and (
            not keep_snapshot or settings.affects_neighbors(self.conn, *changed_names)
        )
        self._fit_model(baselines_only=not rebuild_neighbors, keep_snapshot=keep_snapshot)

    def _fetch_interactions(self, parts: Sequence[Part]) -> pd.DataFrame:
        from pgrec.database import bulk

        query = self._split.compose_parts_query(parts)
        interactions: pd.DataFrame = bulk.fetch_interactions(self.conn, query).to_pandas()
        return interactions

    def add_external_model(self, name: str, model: ExternalModel, known_ids: KnownIds) -> None:
        """Train model on the training parts, and publish it in the sandbox under name."""
        from pgrec.external_models import adapters, model_table, storage

        training_rows = self._fetch_interactions(self.config.training_parts)
        if isinstance(model, adapters.Library):
            held_out_rows = self._fetch_interactions([self.config.held_out_part])
            held_out_pairs = held_out_rows[["user_id", "movie_id"]]
            trained_model = model.train_model(training_rows, held_out_pairs, self.progress)
        else:
            self.progress(f"Training {name}", None)
            trained_model = model_table.parse_model_table(model(training_rows), known_ids)
        storage.store_model(self.conn, name, trained_model, self.schema.name)
        self.models[name] = self._list_models()[name]


@contextmanager
def create_sandbox(
    conn: Connection,
    config: EvaluationConfig,
    progress: Progress,
    model_names: Sequence[str] | None = None,
    *,
    setting_overrides: Mapping[str, Value] | None = None,
    external_models: Mapping[str, ExternalModel] | None = None,
) -> Iterator[Sandbox]:
    """Yield a fitted sandbox, and roll it back afterwards.

    It holds the built-in model_names, or all built-in models for None, and then external_models.
    It is fitted with the live settings, except for config.settings and setting_overrides. Of those
    two, only config.settings affects the split.
    """
    with open_transaction(conn, snapshot=True, rollback=True):
        if external_models:
            from pgrec.external_models import storage

            known_ids = storage.fetch_known_ids(conn)
        sandbox = Sandbox(
            conn,
            config,
            progress,
            model_names,
            setting_overrides or {},
            has_external_models=bool(external_models),
        )
        for name, model in (external_models or {}).items():
            sandbox.add_external_model(name, model, known_ids)
        yield sandbox
