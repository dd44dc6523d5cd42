"""The result of inference: the use of each column of one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pgrec.loading.inference.column import Column, ColumnsByField, drop_missing_fields
from pgrec.loading.inference.sheet import Sheet

StoredNameCounter = Callable[[str, Sequence[str]], int]
"""Given "user" or "movie" and texts, counts those that are a stored user's name or a title."""

GENRE_FLAG_PREFIX = "flag"
_FIELD_LABELS = {
    "name": "user",
    "title": "movie",
    "display_name": "name",
    "file_local_id": "respondent",
    "imdb_id": "IMDb id",
    "tmdb_id": "TMDB id",
}
_REPORTED_ROW_COUNT = 4
_ENCODING_EXAMPLE_COUNT = 4
_MAX_ENCODING_EXAMPLE_LENGTH = 40


@dataclass
class Plan:
    """A column that the plan does not refer to is ignored."""

    sheet: Sheet
    layout: str
    """The description of the layout in the load report."""
    user_columns: ColumnsByField = field(default_factory=dict)
    """By field: id, external_id, email, name, last_name, and the following.

    respondent: a respondent id that is unique across files.
    local, row_number: one that is unique within its file, in long and in wide format.
    shown_as: a display name that does not identify the user.
    """
    movie_columns: ColumnsByField = field(default_factory=dict)
    """By field: id, external_id, title, year, genres, available, imdb_id, tmdb_id, merged_from,
    an export's attributes, and flag1 to flag18, which are the genre flags of MovieLens 100K."""
    rating_column: Column | None = None
    rating_id_column: Column | None = None
    time_column: Column | None = None
    wide_columns: dict[Column, str] = field(default_factory=dict)
    """In wide format, each rating column's movie title, or its user name if rows are movies."""
    feedback_kind: str | None = None
    """Either "watches" or "dismissals", if the rows are implicit feedback."""

    @property
    def attribute_columns(self) -> dict[str, Column]:
        """The columns to store in the attributes of each row's movie, by key."""
        return self.sheet.attribute_columns if self.movie_columns else {}

    @property
    def is_entity_table(self) -> bool:
        """Whether it has no ratings and no implicit feedback."""
        return not (self.rating_column or self.wide_columns or self.feedback_kind)

    @property
    def is_links_table(self) -> bool:
        """Whether it only adds public ids or attributes to movies."""
        return (
            self.is_entity_table
            and "id" in self.movie_columns
            and "title" not in self.movie_columns
        )

    @property
    def is_diary(self) -> bool:
        """Whether it is a personal export's list of viewings, with their dates."""
        viewing_date = self.sheet.find_column_by_header("watcheddate")
        return bool(
            self.sheet.personal_export and viewing_date and viewing_date is self.time_column
        )


def _get_columns_by_label(plan: Plan) -> dict[str, Column]:
    """Return the plan's columns, except its wide columns, by their labels in the load report."""
    columns: dict[str, Column | None] = {}
    for entity_kind, fields in (("user", plan.user_columns), ("movie", plan.movie_columns)):
        labels = {"id": f"{entity_kind} id", **_FIELD_LABELS}
        for field_name, column in fields.items():
            columns[labels.get(field_name, field_name.replace("_", " "))] = column
    columns["rating"] = plan.rating_column
    columns["time"] = plan.time_column
    columns["rating id"] = plan.rating_id_column
    return drop_missing_fields(columns)


def _format_encoding_note(sheet: Sheet) -> str:
    """Quote a few cells, non-ASCII first, so that the user can verify the encoding."""
    texts = dict.fromkeys(text for row in sheet.table.head for text in row.cells if text)
    examples = sorted(texts, key=str.isascii)[:_ENCODING_EXAMPLE_COUNT]
    quoted = ", ".join(f'"{text[:_MAX_ENCODING_EXAMPLE_LENGTH]}"' for text in examples)
    return f"Read as {sheet.table.encoding}: {quoted}. If that is garbled, give --encoding."


def _format_unquoted(column: Column) -> str:
    return str(column).strip('"')


def _report_column_usage(plan: Plan) -> None:
    sheet = plan.sheet
    columns_by_label = _get_columns_by_label(plan)
    labels = dict.fromkeys(plan.attribute_columns.values(), "attribute")
    labels |= {column: label for label, column in columns_by_label.items()}
    labels |= dict.fromkeys(plan.wide_columns, "a user" if plan.movie_columns else "a movie")
    sheet.report.columns = {
        label: _format_unquoted(column)
        for label, column in columns_by_label.items()
        if not label.startswith(GENRE_FLAG_PREFIX)
    }
    sheet.report.ignored = [
        _format_unquoted(column)
        for column in sheet.columns
        if column not in labels and (column.header or column.cells)
    ]
    sheet.report.roles = [labels.get(column, "ignored") for column in sheet.columns]


def fill_table_report(plan: Plan) -> None:
    """Describe `plan` in `plan.sheet.report`."""
    sheet = plan.sheet
    report = sheet.report
    report.layout = plan.layout if sheet.has_header else f"{plan.layout}, no headers"
    report.titles = [] if plan.movie_columns else list(plan.wide_columns.values())
    report.head = [
        [column.header for column in sheet.columns],
        *(row.cells for row in sheet.sample_rows[:_REPORTED_ROW_COUNT]),
    ]
    _report_column_usage(plan)
    source_scale = sheet.rating_parser.scale
    if source_scale != sheet.database_scale and (plan.rating_column or plan.wide_columns):
        report.notes.append(
            f"Ratings are mapped from {source_scale} onto the database's {sheet.database_scale}."
        )
    if sheet.table.encoding:
        report.notes.append(_format_encoding_note(sheet))
