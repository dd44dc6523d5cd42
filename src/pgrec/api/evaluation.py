"""The Client methods that evaluate and tune models.

The evaluation and report packages are imported inside the methods, to keep `import pgrec` fast.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, overload

from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import Value
from pgrec.database.connection import Connection
from pgrec.database.lookup import Reference
from pgrec.database.session import Session
from pgrec.database.settings import apply_settings, resolve_setting_name

if TYPE_CHECKING:
    from pgrec.evaluation.config import ProtocolOptions, SplitOptions
    from pgrec.evaluation.results import EvaluationResult, SearchResult, TuningResult
    from pgrec.evaluation.sandbox import ExternalModel

    type Model = str | ExternalModel
    type Models = Model | Sequence[Model] | Mapping[str, Model]


def _resolve_settings(conn: Connection, settings: Mapping[str, Value] | None) -> dict[str, Value]:
    """Return settings by their canonical names. The sandbox validates the range of each value."""
    if settings is None:
        return {}
    if not isinstance(settings, Mapping):
        raise validation.make_type_error("settings", "a dict of names to values", settings)
    for name, value in settings.items():
        if not isinstance(value, str | Real):
            raise validation.make_type_error(f"The setting {name}", "a number or text", value)
    return {resolve_setting_name(conn, name): value for name, value in settings.items()}


class EvaluationMixin(Session):
    """The Client methods evaluate, split, tune and report."""

    def evaluate(
        self,
        model: "Models | None" = None,
        *,
        k: int | Sequence[int] = 10,
        folds: int | None = None,
        settings: Mapping[str, Value] | None = None,
        **protocol: "Unpack[SplitOptions]",
    ) -> "EvaluationResult":
        """Compare models on held-out ratings, and store the run in pgrec.evaluations.

        The live model is not changed.

        Args:
            model: One model, a collection of models, or a dict of names to models. A model is
                the name of a built-in model, a name that train() accepts, or a function from the
                training rows to a table that publish() accepts. Default: all built-in models.
            k: The length of the evaluated lists, or several lengths.
            folds: The number of cross-validation folds, from 2 to 100. Requires split="random".
            settings: Values that replace those of config() in this run only, such as
                {"shrinkage": 10}. The stored run records them.
            **protocol: The keyword arguments that follow.
            split: "user-time" (the default), "next-session", "global-time", "replay", "random" or
                "none".
            on: The held-out part: "validation" (the default) or "test".
            include_seen: Whether lists may contain movies from the user's training rows.
            liked: The minimum rating of a relevant movie. Default: all held-out rows are relevant.
            seed: The seed for users who are split at random. Default: 0.

        Returns:
            A list with one Metrics per k and model. Its attribute notes interprets them.
            Its attribute breakdown lists NDCG by session state and by history length, and
            in_session_fraction is the fraction of the requests that were inside a session.

        Raises:
            InputError: An argument or a setting is invalid, the split holds out no row, model
                names a published model, or a function returns an invalid table.
            NotFoundError: There is no model with a name in model.
        """
        from pgrec.evaluation.comparison import evaluate_models
        from pgrec.evaluation.config import DEFAULT_K, EvaluationConfig

        first_k, *extra_k_values = validation.validate_list("k", k) or [DEFAULT_K]
        config = replace(EvaluationConfig.from_options({**protocol, "k": first_k}), folds=folds)
        with self.connection() as conn:
            config = replace(config, settings=_resolve_settings(conn, settings))
            return evaluate_models(conn, model, config, extra_k_values, self.progress)

    def split(
        self,
        folder: str | PathLike[str],
        *,
        split: str = "user-time",
        on: str = "validation",
        seed: int = 0,
    ) -> dict[str, int]:
        """Write the training and held-out rows of evaluate() as CSV files.

        Args:
            folder: The output directory. It is created if it does not exist.
            split: "user-time", "next-session", "global-time", "replay" or "random".
            on: The held-out part: "validation" or "test".
            seed: The seed for users who are split at random.

        Returns:
            The row count of each file, by its name without ".csv".

        Raises:
            InputError: An argument is invalid, the split holds out no row, or folder is not
                writable or already contains a split.
        """
        from pgrec.evaluation.config import EvaluationConfig
        from pgrec.evaluation.split_export import export_split

        output_directory = validation.validate_path("folder", folder)
        config = EvaluationConfig(split=split, on=on, seed=seed)
        with self.connection() as conn:
            return export_split(conn, output_directory, config, self.progress)

    @overload
    def tune(
        self,
        setting: str,
        values: Sequence[Value] | None = None,
        *,
        apply: bool = False,
        metric: str | None = None,
        **protocol: "Unpack[ProtocolOptions]",
    ) -> "TuningResult": ...
    @overload
    def tune(
        self,
        *,
        model: str | None = None,
        seconds: float | None = None,
        apply: bool = False,
        metric: str | None = None,
        **protocol: "Unpack[ProtocolOptions]",
    ) -> "SearchResult": ...
    def tune(
        self,
        setting: str | None = None,
        values: Sequence[Value] | None = None,
        *,
        model: str | None = None,
        seconds: float | None = None,
        apply: bool = False,
        metric: str | None = None,
        **protocol: "Unpack[ProtocolOptions]",
    ) -> "TuningResult | SearchResult":
        """Compare the values of one setting, or search all settings of a model, on validation.

        The run is stored in pgrec.evaluations.

        Args:
            setting: The setting whose values are compared. If None, all settings are searched.
            values: The values to compare. Requires setting. Default: the setting's usual range.
            model: The model whose settings are searched. Excludes setting. Default: the default
                model.
            seconds: The time after which the search starts no new trial. Excludes setting.
                Default: 120.
            apply: Store the best settings and refit the live model.
            metric: "rmse", "mae", "precision", "recall", "ndcg" or "hit_rate". Default: the
                metric that the setting or model is usually tuned by.
            **protocol: split, include_seen, liked, seed and a single k, as in evaluate(). The
                keyword on can only be "validation".

        Returns:
            A list with one TunedValue per trial, and the attributes best, metric and notes. With
            a setting, best is its best value. Otherwise best maps the settings to change to their
            values, and test holds their Metrics on the test part.

        Raises:
            InputError: An argument or a value is invalid, the setting or model cannot be tuned,
                or metric cannot be computed on the validation part.
        """
        from pgrec.evaluation.config import EvaluationConfig
        from pgrec.evaluation.hyperparameter_search import search_settings
        from pgrec.evaluation.tuning import tune_setting

        values = validation.validate_list("values", values)
        metric = validation.validate_str("metric", metric)
        model = validation.validate_str("model", model)
        seconds = validation.validate_float("seconds", seconds)
        apply = validation.validate_bool("apply", apply)
        config = EvaluationConfig.from_options(protocol)
        if setting is None and values:
            raise InputError(
                "--values requires a setting, as in `pgrec tune shrinkage --values 1,3`."
            )
        if setting is not None and (model is not None or seconds is not None):
            raise InputError("--model and --seconds apply only to `pgrec tune` without a setting.")
        result: TuningResult | SearchResult
        with self.connection() as conn:
            if setting is None:
                result = search_settings(conn, model, metric, seconds, config, self.progress)
                best_settings = result.best
            else:
                result = tune_setting(conn, setting, values, metric, config, self.progress)
                best_settings = {result.setting: result.best}
            if apply and best_settings:
                apply_settings(conn, best_settings, self.progress)
        return result

    def report(
        self,
        output: str | PathLike[str] | None = None,
        *,
        user: Reference | Iterable[Reference] | None = None,
        split: str | None = None,
    ) -> Path:
        """Write one self-contained HTML file: a report on the data and models, or a page of picks.

        Args:
            output: The path of the file. An existing file is replaced atomically. Default:
                "report.html", or "picks.html" with user.
            user: An id, a key or a name, or a group of up to 50. The file then shows their picks
                and their taste, and nothing about other users. If None, it shows statistics,
                plots and a model comparison.
            split: The comparison's split: "user-time" (the default), "next-session",
                "global-time", "replay" or "random". Excludes user.

        Returns:
            The path of the file.

        Raises:
            InputError: An argument is invalid, output is not writable, or user is None and the
                model has not been fitted on any rating or watch.
            NotFoundError: A user does not exist.
            AmbiguousError: A name has several matches.
        """
        default_output = "report.html" if user is None else "picks.html"
        output_path = validation.validate_path(
            "output", default_output if output is None else output
        )
        if user is not None:
            from pgrec.report.picks import write_picks_page

            if split is not None:
                raise InputError("A picks page compares no models. Omit --split or --user.")
            references = validation.validate_list("user", user)
            with self.connection() as conn:
                return write_picks_page(conn, references, output_path)

        from pgrec.evaluation.config import EvaluationConfig
        from pgrec.report.page import write_report

        config = EvaluationConfig() if split is None else EvaluationConfig(split=split)
        with self.connection() as conn:
            return write_report(conn, self.target.name, output_path, config, self.progress)
