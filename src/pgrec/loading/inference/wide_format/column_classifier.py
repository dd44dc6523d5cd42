"""Applies the column rules to a wide table. Any ambiguous column refuses the load."""

from collections.abc import Iterable, Sequence

from pgrec.common.errors import InputError
from pgrec.loading.ambiguity import ValidationErrors
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.header_templates import extract_question_title
from pgrec.loading.inference.plan import StoredNameCounter
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.inference.wide_format.column_evidence import TableEvidence, collect_evidence
from pgrec.loading.inference.wide_format.column_rules import (
    COMMON_RULES,
    NUMERIC_RULES,
    TEXT_RULES,
    Ambiguous,
    ColumnRule,
    Decision,
    Verdict,
)
from pgrec.loading.inference.wide_format.rating_block import flag_detached_columns

_MAX_COLUMNS_FOR_EMPTY_LOOKUP = 200  # each lookup of a stored name is one query
_MAX_SEPARATE_CHOICES = 3  # more ambiguous columns share one pair of choices


def _apply_rules(
    rules: Iterable[ColumnRule], column: Column, table: TableEvidence
) -> Verdict | None:
    for rule in rules:
        if verdict := rule(column, table):
            return verdict
    return None


def classify_column(
    column: Column, table: TableEvidence, count_stored_names: StoredNameCounter, column_count: int
) -> Verdict:
    """Return the first rule's verdict.

    If the numeric or text rules find a column ambiguous, or it is empty, a header that matches a
    stored name makes it a rating column.
    """
    if verdict := _apply_rules(COMMON_RULES, column, table):
        return verdict
    if column in table.numeric_columns:
        verdict = _apply_rules(NUMERIC_RULES, column, table) or Decision.RATINGS
    else:
        verdict = _apply_rules(TEXT_RULES, column, table) or Decision.IGNORE
    is_empty = not (column.cells or column.role)
    needs_lookup = isinstance(verdict, Ambiguous) or (
        is_empty and column_count <= _MAX_COLUMNS_FOR_EMPTY_LOOKUP
    )
    if needs_lookup and count_stored_names(table.header_kind, [column.header]):
        return Decision.RATINGS
    return verdict


def _reject_ambiguous_columns(sheet: Sheet, verdicts: dict[Column, Verdict]) -> None:
    ambiguous_columns = {
        column: verdict for column, verdict in verdicts.items() if isinstance(verdict, Ambiguous)
    }
    problems = ValidationErrors()
    for column, verdict in ambiguous_columns.items():
        # Problems merges the options of choices that have the same meaning.
        if len(ambiguous_columns) <= _MAX_SEPARATE_CHOICES:
            subject = f"{column} holds"
        else:
            subject = "those columns hold"
        choices = [sheet.suggest_ignore_column(column, f"{subject} something else")]
        if verdict.can_be_ratings:
            keep_choice = sheet.suggest_keep_column(column, f"{subject} ratings")
            choices.insert(0 if verdict.is_likely_ratings else 1, keep_choice)
        problems.add(f"{sheet.name}: {column} {verdict.reason}.", "", *choices)
    problems.raise_errors()


def _get_entity_name(column: Column, table: TableEvidence) -> str:
    title = table.template_titles.get(column) or extract_question_title(column.header)
    return title or f"Column {column.index + 1}"


def find_rating_columns(
    sheet: Sheet,
    columns: Sequence[Column],
    label_columns: Sequence[Column],
    header_kind: str,
    count_stored_names: StoredNameCounter,
) -> dict[Column, str]:
    """Return those of `columns` that have ratings, each with its movie's title or user's name.

    `header_kind` is "movie" or "user". `label_columns` identify each row.
    """
    table = collect_evidence(sheet, columns, label_columns, header_kind)
    verdicts = {
        column: classify_column(column, table, count_stored_names, len(columns))
        for column in columns
    }
    for column, verdict in flag_detached_columns(verdicts, table).items():
        if not count_stored_names(header_kind, [column.header]):
            verdicts[column] = verdict
    _reject_ambiguous_columns(sheet, verdicts)
    rating_columns = [column for column in columns if verdicts[column] is Decision.RATINGS]
    if not rating_columns:
        raise InputError(f"There are no ratings in {sheet.name}, among {sheet.format_headers()}.")
    return {column: _get_entity_name(column, table) for column in rating_columns}
