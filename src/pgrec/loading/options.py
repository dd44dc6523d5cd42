"""The options of a load. `pgrec.cli.load` declares one command-line parameter for each field."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.scale import Scale, parse_scale
from pgrec.common.text import normalize_text

Keywords = Mapping[str, Any]
"""Keyword arguments of `Client.load`, before validation."""


@dataclass(frozen=True)
class Options:
    """Validated options. See `pgrec load --help` for the meaning of each field.

    The constructor also accepts the command line's spelling of a value, such as scale="0.5-5", and
    converts it to the field's type. It raises InputError for an invalid value.
    """

    scale: Scale | None = None
    from_scale: Scale | None = None
    dry_run: bool = False
    replace: bool = False
    watches: bool = False
    refresh: bool = True
    query: str | None = None
    sheet: str | None = None
    user: str | None = None
    missing: tuple[str, ...] = ()
    labels: Mapping[str, float] | None = None
    ignore_column: tuple[str, ...] = ()
    keep_column: tuple[str, ...] = ()
    ignore_row: tuple[str, ...] = ()
    keep_row: tuple[str, ...] = ()
    header_row: int | None = None
    on_duplicate: str | None = None
    date_order: str | None = None
    user_column: str | None = None
    movie_column: str | None = None
    rating_column: str | None = None
    time_column: str | None = None
    attribute_column: tuple[str, ...] = ()
    encoding: str | None = None
    same_ids: bool = False
    new_ids: bool = False
    exact_titles: bool = False
    keep_extras: bool = False

    def __post_init__(self) -> None:
        convert = self._convert_fields
        convert(lambda flag, value: parse_scale(value, flag), "scale", "from_scale")
        convert(validation.validate_bool, "dry_run", "replace", "watches", "refresh")
        convert(validation.validate_bool, "same_ids", "new_ids", "exact_titles", "keep_extras")
        convert(validation.validate_str, "query")
        convert(_parse_name, "sheet", "user")
        convert(_parse_name, "user_column", "movie_column", "rating_column", "time_column")
        convert(_parse_names, "missing", "ignore_column", "keep_column", "ignore_row", "keep_row")
        convert(_parse_names, "attribute_column")
        convert(_parse_labels, "labels")
        convert(_parse_line_number, "header_row")
        convert(partial(_validate_choice, ("last", "separate")), "on_duplicate")
        convert(partial(_validate_choice, ("dmy", "mdy")), "date_order")
        convert(_validate_encoding, "encoding")

    def _convert_fields(self, convert: Callable[[str, Any], object], *names: str) -> None:
        """Replace the value of each named field, unless it is None, by convert(flag, value)."""
        for name in names:
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, convert(format_flag(name), value))

    @classmethod
    def from_keywords(cls, keywords: Keywords) -> Options:
        """Build the options from the keywords of `Client.load`, where None means the default."""
        validation.validate_keywords(keywords, DEFAULTS)
        return cls(**{name: value for name, value in keywords.items() if value is not None})

    def to_keywords(self) -> dict[str, Any]:
        """Return the options that differ from their defaults."""
        return {name: value for name, value in vars(self).items() if value != DEFAULTS[name]}

    @property
    def columns(self) -> dict[str, str]:
        """The header or column number that the user specified for each role."""
        columns = {
            "user": self.user_column,
            "movie": self.movie_column,
            "rating": self.rating_column,
            "time": self.time_column,
        }
        return {role: column for role, column in columns.items() if column is not None}


DEFAULTS: dict[str, Any] = {field.name: field.default for field in fields(Options)}


def is_repeatable(name: str) -> bool:
    """Return whether the option holds a list of values."""
    return isinstance(DEFAULTS[name], tuple)


def is_boolean(name: str) -> bool:
    """Return whether the option's flag takes no value."""
    return isinstance(DEFAULTS[name], bool)


def format_flag(name: str) -> str:
    """Return the option's command-line flag, such as --dry-run or --no-refresh."""
    prefix = "--no-" if DEFAULTS[name] is True else "--"
    return prefix + name.replace("_", "-")


def _parse_name(flag: str, value: Any) -> str:
    # NumPy's numbers also have is_integer.
    if isinstance(value, str) or hasattr(value, "is_integer"):
        return normalize_text(str(value))
    raise validation.make_type_error(flag, "a name or a number", value)


def _parse_names(flag: str, value: Any) -> tuple[str, ...]:
    return tuple(normalize_text(str(item)) for item in validation.validate_list(flag, value))


def _parse_line_number(flag: str, value: Any) -> int:
    if not _parse_name(flag, value).isdecimal():
        raise validation.make_type_error(flag, "a line number", value)
    return int(value)


def _validate_choice(allowed_values: Sequence[str], flag: str, value: Any) -> Any:
    if validation.validate_str(flag, value) not in allowed_values:
        raise InputError(f'{flag} must be {" or ".join(allowed_values)}, not "{value}".')
    return value


def _validate_encoding(flag: str, value: Any) -> Any:
    try:
        "".encode(value)
    except LookupError, TypeError, ValueError:
        raise validation.make_type_error(flag, "an encoding such as cp1251", value) from None
    return value


def _split_label_pairs(text: str) -> list[tuple[str, str]]:
    """Split "Bad=1,Good=4" into (label, number) pairs. Raise ValueError if it is malformed."""
    # A label may contain a comma, so each number ends at the first comma after its "=".
    label, *segments = text.split("=")
    pairs = []
    for segment in segments:
        number, _, next_label = segment.partition(",")
        pairs.append((label, number))
        label = next_label
    if not pairs or label.strip():
        raise ValueError(f"the label {label!r} has no number")
    return pairs


def _parse_labels(flag: str, value: Any) -> dict[str, float]:
    try:
        pairs = _split_label_pairs(value) if isinstance(value, str) else value.items()
        return {normalize_text(str(label)): float(number) for label, number in pairs}
    except ValueError, TypeError, AttributeError:
        expected = "pairs such as Bad=1,Fine=3,Great=5"
        raise validation.make_type_error(flag, expected, value) from None
