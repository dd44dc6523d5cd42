"""The parameters of an evaluation: how the ratings are split, and how lists are scored."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from numbers import Integral
from typing import Self, TypedDict

from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import Value

SPLITS = ("user-time", "next-session", "global-time", "replay", "random", "none")
DEFAULT_K = 10
MAX_K = 10_000
MIN_FOLDS = 2
MAX_FOLDS = 100
MAX_SEED = 2**63 - 1  # a bigint


class Part(IntEnum):
    """The role of an interaction in a split. In SQL, each member is a placeholder like {TRAIN}."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    REPLAYED = 3
    """Added to its user's history after the fit. Only in the split "replay"."""
    UNUSED = 4
    """Neither visible to the model nor held out. Only in "replay" and "next-session"."""


class SplitOptions(TypedDict, total=False):
    """The keyword arguments that Client.evaluate and Client.tune share."""

    split: str
    on: str
    include_seen: bool
    liked: float | None
    seed: int


class ProtocolOptions(SplitOptions, total=False):
    """SplitOptions with a single list length."""

    k: int


def _is_integer_between(value: object, minimum: int, maximum: int) -> bool:
    return isinstance(value, Integral) and minimum <= int(value) <= maximum


@dataclass(frozen=True)
class EvaluationConfig:
    """Validated parameters. Client.evaluate documents the fields that users set."""

    split: str = "user-time"
    on: str = "validation"
    k: int = DEFAULT_K
    include_seen: bool = False
    liked: float | None = None
    seed: int = 0
    folds: int | None = None
    fold_index: int = 0
    """The fold that is held out, if folds is set."""
    user_sample_divisor: int = 1
    """Only 1 / user_sample_divisor of the users are fitted and evaluated."""
    settings: Mapping[str, Value] = field(default_factory=dict)
    """Values that replace the live settings in this run, for both the split and the fit."""

    @classmethod
    def from_options(cls, options: ProtocolOptions) -> Self:
        """Create a config from a caller's keyword arguments, and reject unknown ones."""
        validation.validate_keywords(options, ProtocolOptions.__optional_keys__)
        return cls(**options)

    def __post_init__(self) -> None:
        validation.validate_str("split", self.split)
        validation.validate_str("on", self.on)
        validation.validate_bool("include_seen", self.include_seen)
        object.__setattr__(self, "liked", validation.validate_float("liked", self.liked))
        if self.split not in SPLITS:
            raise InputError(f'--split must be one of {", ".join(SPLITS)}, not "{self.split}".')
        if self.on not in ("validation", "test"):
            raise InputError(f'--on must be validation or test, not "{self.on}".')
        if not _is_integer_between(self.k, 1, MAX_K):
            raise InputError(f"-k must be an integer from 1 to {MAX_K}, not {self.k}.")
        if not _is_integer_between(self.seed, -MAX_SEED, MAX_SEED):
            raise InputError(f"--seed must be an integer of up to 18 digits, not {self.seed}.")
        self._validate_folds()
        if self.liked is not None and not math.isfinite(self.liked):
            raise InputError(f"--liked must be a finite rating, not {self.liked}.")

    def _validate_folds(self) -> None:
        folds = validation.validate_int("folds", self.folds)
        if folds is None:
            return
        if not MIN_FOLDS <= folds <= MAX_FOLDS:
            raise InputError(
                f"--folds must be an integer from {MIN_FOLDS} to {MAX_FOLDS}, not {folds}."
            )
        if self.split != "random":
            raise InputError(f"--folds requires --split random, not --split {self.split}.")

    @property
    def has_holdout(self) -> bool:
        return self.split != "none"

    @property
    def held_out_part(self) -> Part:
        """The part on which the metrics are computed. Without a holdout, the training part."""
        return Part[self.on.upper()] if self.has_holdout else Part.TRAIN

    @property
    def training_parts(self) -> list[Part]:
        """The parts that the model is fitted on, in ascending order."""
        if self.held_out_part is Part.TEST:
            return [Part.TRAIN, Part.VALIDATION]
        return [Part.TRAIN]

    @property
    def has_global_cutoff(self) -> bool:
        """Whether all users' interactions are split at the same times."""
        return self.split in ("global-time", "replay")

    @property
    def supports_ranking_metrics(self) -> bool:
        """Without a holdout, every relevant movie is seen, so only include_seen can give a hit."""
        return self.has_holdout or self.include_seen
