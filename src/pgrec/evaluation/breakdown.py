"""NDCG by kind of request: inside or outside a session, and by the length of the history."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from pgrec.evaluation.metrics import get_table_identifier
from pgrec.evaluation.results import SegmentMetrics, Trial
from pgrec.evaluation.sandbox import Sandbox


def compute_breakdown(sandbox: Sandbox, trials: Iterable[Trial]) -> list[SegmentMetrics]:
    """Return one row per segment for each of trials that has ranking metrics."""
    return [
        SegmentMetrics(trial.metrics.model, trial.metrics.k, *columns)
        for trial in trials
        if trial.metrics.ndcg is not None
        for columns in sandbox.schema.execute_query(
            "requests:get_breakdown", table=get_table_identifier(trial.trial_id, "ndcg")
        )
    ]


def _pool_segment(fold_rows: list[SegmentMetrics]) -> SegmentMetrics:
    user_counts = [row.n_users for row in fold_rows]
    if not any(user_counts):
        return fold_rows[0]
    ndcg = fmean([row.ndcg or 0 for row in fold_rows], weights=user_counts)
    return fold_rows[0]._replace(n_users=sum(user_counts), ndcg=ndcg)


def pool_breakdowns(breakdowns: Iterable[list[SegmentMetrics]]) -> list[SegmentMetrics]:
    """Merge the breakdowns of several folds. A user counts once per fold."""
    rows_by_segment = defaultdict(list)
    for breakdown in breakdowns:
        for row in breakdown:
            rows_by_segment[row.model, row.k, row.dimension, row.segment].append(row)
    return [_pool_segment(fold_rows) for fold_rows in rows_by_segment.values()]
