"""The split next-session, in evaluate, split, tune and report."""

from itertools import pairwise

import pytest

import pgrec
from pgrec.common.progress import ignore_progress
from pgrec.evaluation.config import EvaluationConfig
from pgrec.evaluation.sandbox import create_sandbox
from tests.support import datasets
from tests.support.evaluation import (
    MINUTES_PER_DAY,
    open_sandbox,
    read_split_file,
    select_rows,
    store_sessions,
)

MAX_HELD_OUT_ROWS = 10


def list_sessions(interactions, user_id, max_gap_days):
    """Return the user's sessions in time order, each as a list of (user_id, movie_id)."""
    history = sorted(
        (day, movie_id)
        for other_id, movie_id, _, day in interactions
        if other_id == user_id and day is not None
    )
    sessions = []
    for previous, (day, movie_id) in pairwise([None, *history]):
        if previous is None or day - previous[0] > max_gap_days:
            sessions.append([])
        sessions[-1].append((user_id, movie_id))
    return sessions


def compute_expected_split(interactions, on, max_gap_days=1):
    """Return the sets of (user_id, movie_id) by file stem."""
    user_ids = sorted({user_id for user_id, *_ in interactions})
    training_pairs = {(user_id, movie_id) for user_id, movie_id, *_ in interactions}
    held_out_pairs = set()
    for user_id in user_ids[1::2] if on == "validation" else user_ids[::2]:
        sessions = list_sessions(interactions, user_id, max_gap_days)
        if len(sessions) > 1:
            training_pairs -= set(sessions[-1])
            held_out_pairs |= set(sessions[-1][:MAX_HELD_OUT_ROWS])
    return {"train": training_pairs, on: held_out_pairs}


def read_pairs(path):
    rows = read_split_file(path)
    return set(zip(rows.user_id, rows.movie_id, strict=True))


def fetch_held_out_pairs(sandbox):
    return set(select_rows(sandbox, "user_id, movie_id", "held_out"))


@pytest.mark.parametrize("on", ["validation", "test"])
def test_split_generated_sessions_matches_oracle(db, on):
    unused_row_count = 0
    for seed in range(8):
        interactions = store_sessions(db, seed)
        expected = compute_expected_split(interactions, on)
        if not expected[on]:
            with pytest.raises(pgrec.InputError, match=f"No user in the {on} half"):
                db.split(str(seed), split="next-session", on=on)
            continue
        row_counts = db.split(str(seed), split="next-session", on=on)
        assert {stem: read_pairs(f"{seed}/{stem}.csv") for stem in row_counts} == expected
        unused_row_count += len(interactions) - sum(row_counts.values())
    assert unused_row_count > 0


@pytest.mark.parametrize("on", ["validation", "test"])
def test_sandbox_next_session_reads_only_training_rows_outside_sessions(db, on):
    expected = compute_expected_split(store_sessions(db), on)
    with open_sandbox(db, split="next-session", on=on) as sandbox:
        visible_pairs = set(select_rows(sandbox, "user_id, movie_id", "visible_interactions"))
        assert visible_pairs == expected["train"]
        assert sandbox.statistics.in_session_user_count == 0


def test_evaluate_session_minutes_setting_changes_split(db):
    interactions = store_sessions(db, session_minutes=1)
    expected = compute_expected_split(interactions, "validation")
    assert expected != compute_expected_split(interactions, "validation", max_gap_days=0)
    settings = {"session_minutes": MINUTES_PER_DAY}
    (row,) = db.evaluate("popularity", split="next-session", settings=settings)
    assert row.n_ratings == len(expected["validation"])


def test_sandbox_tuned_session_minutes_keeps_split(db):
    expected_pairs = compute_expected_split(store_sessions(db), "validation")["validation"]
    config = EvaluationConfig(split="next-session")
    with (
        db.connection() as conn,
        create_sandbox(
            conn, config, ignore_progress, setting_overrides={"session_minutes": 1}
        ) as sandbox,
    ):
        assert fetch_held_out_pairs(sandbox) == expected_pairs
        sandbox.apply_settings({"session_minutes": 10 * MINUTES_PER_DAY})
        assert fetch_held_out_pairs(sandbox) == expected_pairs


@pytest.mark.once
def test_tune_and_report_next_session_describe_that_split(db):
    store_sessions(db)
    assert "Split next-session" in db.tune("shrinkage", [1, 5], split="next-session").notes[0]
    assert db.tune(model="bayesian", split="next-session").test.rmse > 0
    assert "a user who returns" in db.report(split="next-session").read_text("utf-8")


def test_evaluate_next_session_without_times_raises_input_error(survey_db):
    with pytest.raises(
        pgrec.InputError, match="next-session requires ratings with different times"
    ):
        survey_db.evaluate(split="next-session")


def test_evaluate_next_session_with_single_sessions_raises_input_error(db):
    interactions = [(user_id, day, 4, day) for user_id in datasets.USERS for day in (1, 2, 3)]
    datasets.store_dataset(db, interactions, session_minutes=MINUTES_PER_DAY)
    with pytest.raises(pgrec.InputError, match=r"two sessions.*session_minutes = 1440"):
        db.evaluate(split="next-session")
