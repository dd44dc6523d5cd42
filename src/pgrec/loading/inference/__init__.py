"""Layout inference: from each `Table` to a `Plan`, which says how to use its columns.

`infer_plans` wraps each table in a `Sheet`, which locates the header and samples the columns, and
then tries LAYOUT_RULES in order:

1. `entity_tables`: a table of users or of movies.
2. `long_format`: a row per rating, watch or dismissal.
3. `wide_format`: a rating per cell. It is the fallback, and never returns None.

A layout rule returns a plan, or None if the sheet has another layout. If the evidence is ambiguous,
it raises `Refusal` with a choice of options for each interpretation, and does not guess. Rules use
the database only through `count_stored_names`, so their tests in tests/unit/ need none.
"""

from collections.abc import Callable, Sequence

from pgrec.common.errors import InputError
from pgrec.common.text import format_quoted_list
from pgrec.loading.inference.attribute_columns import require_movie_rows, reserve_attribute_columns
from pgrec.loading.inference.cells import RatingParser
from pgrec.loading.inference.entity_tables import infer_entity_plan
from pgrec.loading.inference.long_format.layout import infer_long_plan
from pgrec.loading.inference.plan import Plan, StoredNameCounter, fill_table_report
from pgrec.loading.inference.scales import ScaleSelection
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.inference.wide_format.layout import infer_wide_plan
from pgrec.loading.options import Options, format_flag
from pgrec.loading.readers.table import Table

LayoutRule = Callable[[Sheet, Sequence[Sheet], StoredNameCounter], Plan | None]
"""Takes a sheet, all sheets of the load, and `count_stored_names`."""

LAYOUT_RULES: tuple[LayoutRule, ...] = (infer_entity_plan, infer_long_plan, infer_wide_plan)

_MAX_LISTED_HEADERS = 30


def _validate_column_options(sheets: Sequence[Sheet], options: Options) -> None:
    """Raise InputError if an option refers to a column that no sheet has."""
    references = [(f"{role}_column", reference) for role, reference in options.columns.items()]
    references += [("ignore_column", reference) for reference in options.ignore_column]
    references += [("keep_column", reference) for reference in options.keep_column]
    references += [("attribute_column", reference) for reference in options.attribute_column]
    for option_name, reference in references:
        if any(sheet.resolve_columns(reference) for sheet in sheets):
            continue
        headers = (column.header for sheet in sheets for column in sheet.columns if column.header)
        raise InputError(
            f'{format_flag(option_name)}: there is no column "{reference}". The columns are '
            f"{format_quoted_list(headers, _MAX_LISTED_HEADERS)}."
        )


def _validate_row_options(sheets: Sequence[Sheet], options: Options) -> None:
    for reference in (*options.ignore_row, *options.keep_row):
        if not any(sheet.parse_line_ranges([reference])[0] for sheet in sheets):
            raise InputError(
                "--ignore-row and --keep-row take a line number or range, such as 5 or 5-9, "
                f'not "{reference}".'
            )


def _infer_plan(
    sheet: Sheet, sheets: Sequence[Sheet], count_stored_names: StoredNameCounter
) -> Plan:
    results = (rule(sheet, sheets, count_stored_names) for rule in LAYOUT_RULES)
    return next(plan for plan in results if plan)


def infer_plans(
    tables: Sequence[Table],
    scales: ScaleSelection,
    options: Options,
    count_stored_names: StoredNameCounter,
) -> list[Plan]:
    """Return a plan for each table. Raise Refusal if a layout is ambiguous, or else InputError."""
    is_only_table = len(tables) == 1
    sheets = [
        Sheet(table, RatingParser(scale, options), options, is_only_table, scales.database_scale)
        for table, scale in zip(tables, scales.table_scales, strict=True)
    ]
    _validate_column_options(sheets, options)
    _validate_row_options(sheets, options)
    reserve_attribute_columns(sheets, options.attribute_column)
    inferred_plans = [_infer_plan(sheet, sheets, count_stored_names) for sheet in sheets]
    require_movie_rows(inferred_plans, options.attribute_column)
    for plan in inferred_plans:
        fill_table_report(plan)
    return inferred_plans
