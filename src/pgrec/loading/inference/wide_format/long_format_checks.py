"""Rules that refuse to read a table as wide where its cells also allow a long layout."""

from itertools import combinations

from pgrec.common.errors import InputError
from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.inference.column import Column, get_first_column, has_year_suffix
from pgrec.loading.inference.column_scores import (
    Evidence,
    get_movie_evidence,
    get_user_evidence,
    has_distinct_cells,
)
from pgrec.loading.inference.long_format.alternatives import (
    Alternative,
    Plausibility,
    list_alternatives,
    order_choices,
    suggest_assignment,
)
from pgrec.loading.inference.long_format.candidates import (
    MAX_CANDIDATE_COLUMNS,
    MIN_ROWS_FOR_KEY_PAIR,
    RoleAssignment,
    list_role_assignments,
)
from pgrec.loading.inference.plan import Plan
from pgrec.loading.inference.sheet import Sheet

_MAX_KEY_PAIR_CHOICES = 4


def _format_ambiguous_layout(sheet: Sheet) -> str:
    return f"{sheet.name}: no header says where the ratings are among {sheet.format_headers()}."


def is_layout_settled(sheet: Sheet) -> bool:
    """Whether an option says what the rows or the columns of a wide table are."""
    return bool(sheet.kept_columns or sheet.assigned_columns.keys() - {"time"})


def _may_have_ratings(column: Column) -> bool:
    if column.is_rating_like or column.kind_counts["rating"]:
        return True
    return not (column.role or column.can_identify_entity)


def reject_single_rating_column(sheet: Sheet) -> None:
    """Raise Refusal if only one column can have ratings, unless its header ends in a year."""
    columns = list(filter(_may_have_ratings, sheet.available_columns))
    if len(columns) != 1:
        return
    (column,) = columns
    if column.is_rating_like and not has_year_suffix(column.header):
        wide_choice = sheet.suggest_keep_column(column, f"{column} is one movie, or one person")
        raise Refusal(
            _format_ambiguous_layout(sheet), *order_choices(list_alternatives(sheet), [wide_choice])
        )


def _is_repeating_key(column: Column) -> bool:
    """Small numbers are a key only below a header such as "Respondent"."""
    if column.is_date or not column.has_duplicates:
        return False
    if column.is_rating_like:
        return get_user_evidence(column) is Evidence.ROLE
    return column.role in (None, "name") or _has_key_role(column)


def _has_key_role(column: Column) -> bool:
    return Evidence.ROLE in (get_user_evidence(column), get_movie_evidence(column))


def _has_composite_key(sheet: Sheet, assignment: RoleAssignment) -> bool:
    """Whether both keys repeat in enough rows, or the user repeats and both headers agree."""
    user, movie, _ = assignment
    if not _is_repeating_key(user):
        return False
    has_key_headers = min(get_user_evidence(user), get_movie_evidence(movie)) > Evidence.NONE
    if has_key_headers and movie.is_text and not (movie.role or has_distinct_cells(user)):
        return True
    return _is_repeating_key(movie) and len(sheet.sample_rows) >= MIN_ROWS_FOR_KEY_PAIR


def reject_composite_key(sheet: Sheet) -> None:
    """Raise Refusal if two columns repeat but their pairs do not, as users and movies would."""
    keys = list(filter(_is_repeating_key, sheet.available_columns[:MAX_CANDIDATE_COLUMNS]))
    if len(keys) < 2 and not any(get_user_evidence(key) > Evidence.NONE for key in keys):
        return
    assignments = [
        assignment
        for assignment in list_role_assignments(sheet)
        if _has_composite_key(sheet, assignment)
    ][:_MAX_KEY_PAIR_CHOICES]
    if not assignments:
        return
    choices = [suggest_assignment(sheet, assignment) for assignment in assignments]
    user, movie, _ = assignments[0]
    # A key that seldom repeats makes the pairs distinct by itself: it names the rows.
    row_label = get_first_column(filter(has_distinct_cells, (user, movie)))
    if row_label is movie and get_movie_evidence(movie) > Evidence.NONE:
        row_label = None
    ignored_keys = [column for column in keys if column is not row_label]
    wide_choice = make_interpretation(
        "each row is a person", ignore_column=list(map(sheet.format_column_option, ignored_keys))
    )
    choices.insert(0 if row_label else len(choices), wide_choice)
    raise Refusal(_format_ambiguous_layout(sheet), *choices)


def _select_alternatives_with_titles(alternatives: list[Alternative]) -> list[Alternative]:
    """Return the alternatives that have evidence for their movie column, and none against."""
    return [
        alternative
        for alternative in alternatives
        if alternative.plausibility > Plausibility.UNLIKELY
        and get_movie_evidence(alternative.movie) > Evidence.NONE
    ]


def reject_unrelated_text_columns(plan: Plan) -> None:
    """Raise Refusal if the rating columns have only words, and no two of them share one.

    Ratings in words share their labels. These are more likely details of a watch, such as a device.
    """
    sheet = plan.sheet
    columns = [column for column in plan.wide_columns if column.cells]
    if len(columns) > MAX_CANDIDATE_COLUMNS or not all(column.is_text for column in columns):
        return
    vocabularies = [set(column.cells) for column in columns]
    if any(first & second for first, second in combinations(vocabularies, 2)):
        return
    alternatives = list_alternatives(sheet) if columns else []
    if _select_alternatives_with_titles(alternatives):
        wide_choice = make_interpretation(
            "each column of words holds ratings",
            keep_column=list(map(sheet.format_column_option, columns)),
        )
        raise Refusal(_format_ambiguous_layout(sheet), *order_choices(alternatives, [wide_choice]))


def add_long_alternatives(sheet: Sheet, error: InputError) -> InputError:
    """Return `error`, raised for the wide layout, with the long layouts that the cells allow.

    They precede its own choices only if the headers suggest them.
    """
    wide_choices = error.readings if isinstance(error, Refusal) else ()
    alternatives = list_alternatives(sheet)
    if wide_choices:
        # The dry run of a wide choice must not repeat the alternatives of its parent.
        if sheet.options.ignore_column or sheet.options.ignore_row:
            return error
        if any(column.is_rating_like for column in sheet.available_columns):
            alternatives = _select_alternatives_with_titles(alternatives)
    if not alternatives:
        return error
    return Refusal(str(error), *order_choices(alternatives, wide_choices, Plausibility.LIKELY))
