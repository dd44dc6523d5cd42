"""Reading all tables of a load into its batch, and the checks that span several tables."""

from collections.abc import Sequence

import numpy as np

from pgrec.common.errors import InputError
from pgrec.common.progress import Progress
from pgrec.common.text import format_count
from pgrec.loading.batch import Batch
from pgrec.loading.inference.plan import Plan
from pgrec.loading.validation.long_table import LongTableParser
from pgrec.loading.validation.table_parser import EntityTableParser
from pgrec.loading.validation.wide_table import WideTableParser


def read_plans(plans: Sequence[Plan], batch: Batch, progress: Progress) -> None:
    """Parse the table of each plan into batch. Raise Refusal if a cell or reference is invalid."""
    links_plans = [plan for plan in plans if plan.is_links_table]
    entity_plans = [plan for plan in plans if _has_entity_rows(plan) and not plan.is_links_table]
    interaction_plans = [plan for plan in plans if not plan.is_entity_table]

    # Users and movies come first, because interactions refer to them.
    for plan in entity_plans:
        EntityTableParser(plan, batch).parse_table(progress)
    _use_diaries_for_times(interaction_plans)
    for plan in sorted(interaction_plans, key=lambda plan: not plan.is_diary):
        parser_class = WideTableParser if plan.wide_columns else LongTableParser
        parser_class(plan, batch).parse_table(progress)

    for plan in entity_plans:
        _check_references(plan, batch)
    for plan in links_plans:
        EntityTableParser(plan, batch).parse_table(progress)
    batch.errors.raise_errors()
    if interaction_plans or not (entity_plans or links_plans):
        _require_interactions(plans, batch)


def _use_diaries_for_times(plans: Sequence[Plan]) -> None:
    """Beside a personal export's current ratings, its diary gives only watches and their times."""
    if any(
        plan.sheet.personal_export and plan.rating_column and not plan.is_diary for plan in plans
    ):
        for plan in filter(lambda plan: plan.is_diary, plans):
            plan.rating_column = None
            plan.feedback_kind = "watches"
            plan.sheet.report.layout = "a diary, which dates the ratings and watches"
            plan.sheet.report.columns.pop("rating", None)


def _has_entity_rows(plan: Plan) -> bool:
    """An ignored table also has no interactions, but it has no columns with a role."""
    return plan.is_entity_table and bool(plan.user_columns or plan.movie_columns)


def _require_interactions(plans: Sequence[Plan], batch: Batch) -> None:
    """Refuse a batch with no interactions, unless it is an export that has users or movies."""
    is_export = all(plan.sheet.table.is_export for plan in plans)
    if is_export and (batch.users.entities or batch.movies.entities):
        return
    if not any(spool.count for spool in batch.spools):
        table_names = ", ".join(plan.sheet.name for plan in plans)
        has_extra_rows = any(plan.sheet.report.extra_row_counts for plan in plans)
        hint = " It has only episodes, games, trailers or previews, which --keep-extras loads."
        raise InputError(f"There are no ratings in {table_names}.{hint if has_extra_rows else ''}")


def _check_references(plan: Plan, batch: Batch) -> None:
    """Check that a table of users or movies contains most ids that the interactions refer to."""
    if "id" not in plan.user_columns | plan.movie_columns or plan.sheet.table.is_export:
        return
    kind = "user" if plan.user_columns else "movie"
    entity_index = batch.users if plan.user_columns else batch.movies
    unlisted = [
        entity
        for entity in entity_index.entities[entity_index.listed_count :]
        if entity.id is not None or entity.external_id
    ]
    if not unlisted:
        return
    if len(unlisted) >= _count_referenced(batch, kind, entity_index.listed_count):
        example = unlisted[0]
        batch.errors.add(
            f"{example.location}: {kind} {example.external_id or example.id} is not in the table "
            f"of {kind}s, which lacks {len(unlisted):,} rated ids.",
            "The two tables may use different kinds of id.",
            plan.sheet.suggest_ignore_table(),
        )
    plan.sheet.report.notes.append(
        f"It lacks {format_count(len(unlisted), f'rated {kind}')}, stored by id only."
    )


def _count_referenced(batch: Batch, kind: str, listed_count: int) -> int:
    """Return how many of the first listed_count users or movies have an interaction."""
    entity_index = batch.users if kind == "user" else batch.movies
    is_referenced = np.zeros(len(entity_index.entities), bool)
    for spool in batch.spools:
        for chunk in spool.read_chunks():
            is_referenced[chunk[f"{kind}_index"]] = True
    return int(is_referenced[:listed_count].sum())
