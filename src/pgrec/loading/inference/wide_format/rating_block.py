"""The rule for a column that is separated from the main block of a wide table's rating columns."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from pgrec.loading.inference.column import Column
from pgrec.loading.inference.wide_format.column_evidence import TableEvidence
from pgrec.loading.inference.wide_format.column_rules import (
    Ambiguous,
    Decision,
    Verdict,
    accept_explicit_ratings,
)

_MIN_COMPLETE_ROWS = 4  # in fewer rows, most columns are complete


def find_rating_block(columns: Sequence[Column], rating_columns: set[Column]) -> list[Column]:
    """Return the run of adjacent columns that has most of `rating_columns`, if there is one.

    An empty column does not end a run.
    """
    filled_columns = (column for column in columns if column.cells or column in rating_columns)
    runs = groupby(filled_columns, rating_columns.__contains__)
    longest_run = max((list(run) for has_ratings, run in runs if has_ratings), key=len, default=[])
    return longest_run if len(longest_run) > len(rating_columns) / 2 else []


def flag_detached_columns(
    verdicts: Mapping[Column, Verdict], table: TableEvidence
) -> dict[Column, Ambiguous]:
    """A complete column outside the block is ambiguous: it may be an attribute, such as a cohort.

    It more likely has ratings if the block is complete too, and it varies as much as the block.
    """
    rating_columns = {column for column in verdicts if verdicts[column] is Decision.RATINGS}
    attribute_columns = set(table.sheet.attribute_columns.values())
    columns = [column for column in table.sheet.columns if column not in attribute_columns]
    block = find_rating_block(columns, rating_columns)
    row_count = table.values.count_numeric_rows(rating_columns)
    if not block or row_count < _MIN_COMPLETE_ROWS:
        return {}
    complete_columns = {
        column for column in rating_columns if len(table.values.get_numbers(column)) == row_count
    }
    is_block_complete = complete_columns.issuperset(block)
    min_distinct_count = min(column.distinct_count for column in block)
    return {
        column: Ambiguous(
            "has a number in every row, and is apart from the other columns of ratings",
            is_likely_ratings=is_block_complete and column.distinct_count >= min_distinct_count,
        )
        for column in complete_columns.difference(block)
        if not accept_explicit_ratings(column, table)
    }
