"""Which column of an application's table plays which role."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pgrec.common.errors import InputError
from pgrec.common.text import format_quoted_list
from pgrec.loading.inference.headers import get_entity_kind, get_header_role

MAX_LISTED_COLUMNS = 30


class Column(NamedTuple):
    name: str
    type_name: str
    type_category: str
    """pg_type.typcategory: S for strings, N for numbers, D for times, A for arrays, E for enums."""
    is_primary_key: bool
    is_indexed: bool
    referenced_table: str | None

    @property
    def is_integer(self) -> bool:
        return self.type_name in ("int2", "int4", "int8")


class Role(NamedTuple):
    header_roles: tuple[str, ...]
    """The loader's roles for the name of such a column, most likely first."""
    type_description: str
    accepts_type: Callable[[Column], bool]
    is_required: bool = False


def _make_key_role(*header_roles: str) -> Role:
    def accepts_type(column: Column) -> bool:
        return column.is_integer or column.type_name == "uuid" or column.type_category == "S"

    return Role(header_roles, "integers, UUIDs or text", accepts_type, is_required=True)


def _is_text(column: Column) -> bool:
    return column.type_category == "S"


_INTERACTION_ROLES = {
    "user": _make_key_role("user_id", "user"),
    "movie": _make_key_role("movie_id", "movie"),
    "time": Role(
        ("time", "other_time"),
        "times, or seconds since 1970",
        lambda column: column.type_name in ("timestamptz", "timestamp", "date", "int4", "int8"),
    ),
}
_RATING_ROLE = Role(
    ("own_rating", "rating"),
    "numbers",
    lambda column: column.type_category == "N",
    is_required=True,
)
_ATTRIBUTE_ROLE = Role((), "any type", lambda column: True)
ROLES_BY_KIND = {
    "users": {
        "user": _make_key_role("user_id", "id"),
        "name": Role(("name", "user"), "text", _is_text),
    },
    "movies": {
        "movie": _make_key_role("movie_id", "id"),
        "title": Role(("movie", "name"), "text", _is_text, is_required=True),
        "year": Role(("year",), "years or dates", lambda column: column.type_category in "NDS"),
        "genres": Role(
            ("genres",),
            "an array or text",
            lambda column: column.type_category in "ASE" or "json" in column.type_name,
        ),
    },
    "ratings": _INTERACTION_ROLES | {"rating": _RATING_ROLE},
    "watches": _INTERACTION_ROLES,
    "dismissals": _INTERACTION_ROLES,
}


def _list_candidates(kind: str, role_name: str, columns: Sequence[Column]) -> list[Column]:
    """Return the columns that the strongest applicable rule selects for a role."""
    role = ROLES_BY_KIND[kind][role_name]
    columns = [column for column in columns if role.accepts_type(column)]
    selections = [
        [column for column in columns if get_header_role(column.name) == header_role]
        for header_role in role.header_roles
    ]
    if (kind, role_name) in (("users", "user"), ("movies", "movie")):
        selections.insert(0, [column for column in columns if column.is_primary_key])
    elif role_name in ("user", "movie"):
        selections.append(
            [
                column
                for column in columns
                if get_entity_kind(column.referenced_table or "") == role_name
            ]
        )
    elif role_name == "time":
        selections.append(
            [
                column
                for column in columns
                if column.type_category == "D" and "delet" not in column.name.lower()
            ]
        )
    return next(filter(None, selections), [])


def _describe_columns(table_name: str, columns: Sequence[Column]) -> str:
    column_list = format_quoted_list((column.name for column in columns), MAX_LISTED_COLUMNS)
    return f"{table_name} has {column_list}"


def _get_named_column(
    table_name: str, columns: Sequence[Column], option: str, name: str, role: Role
) -> Column:
    matches = [column for column in columns if column.name == name] or [
        column for column in columns if column.name.lower() == name.lower()
    ]
    if not matches:
        raise InputError(
            f'{option}: there is no column "{name}". {_describe_columns(table_name, columns)}.'
        )
    if not role.accepts_type(matches[0]):
        raise InputError(
            f'{option}: "{name}" is of type {matches[0].type_name}, not {role.type_description}.'
        )
    return matches[0]


def find_attribute_columns(
    kind: str, table_name: str, columns: Sequence[Column], names: Sequence[str]
) -> list[Column]:
    """Return the distinct columns that --attribute-column names. Each may also have a role."""
    option = "--attribute-column"
    if names and kind != "movies":
        raise InputError(f"{option} does not apply to {kind}. Only movies have attributes.")
    matches = (
        _get_named_column(table_name, columns, option, name, _ATTRIBUTE_ROLE) for name in names
    )
    return list(dict.fromkeys(matches))


def assign_roles(
    kind: str, table_name: str, columns: Sequence[Column], column_names: Mapping[str, str]
) -> dict[str, Column]:
    """Return the column for each role. column_names holds the roles that the user has assigned."""
    if unknown_roles := column_names.keys() - ROLES_BY_KIND[kind]:
        raise InputError(f"--{unknown_roles.pop()}-column does not apply to {kind}.")
    assigned: dict[str, Column] = {}
    for role_name, role in ROLES_BY_KIND[kind].items():
        option = f"--{role_name}-column"
        if name := column_names.get(role_name):
            assigned[role_name] = _get_named_column(table_name, columns, option, name, role)
            continue
        unassigned = [
            column
            for column in columns
            if column.name not in column_names.values() and column not in assigned.values()
        ]
        candidates = _list_candidates(kind, role_name, unassigned)
        if len(candidates) > 1:
            choices = " or ".join(f"{option} {column.name}" for column in candidates)
            raise InputError(
                f"Several columns of {table_name} could be the {role_name}. Specify {choices}."
            )
        if candidates:
            assigned[role_name] = candidates[0]
        elif role.is_required:
            raise InputError(
                f"No column name identifies the {role_name}. Specify {option}. "
                f"{_describe_columns(table_name, columns)}."
            )
    return assigned
