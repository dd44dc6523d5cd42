import pytest

import pgrec
from benchmarks.generate import DatasetSize, generate_dataset
from pgrec.evaluation.comparison import compare_models
from pgrec.report import page
from tests.support.database import run_sql
from tests.support.loading import write_file


def test_report_too_few_ratings_explains_what_is_missing(db):
    with pytest.raises(pgrec.InputError, match="no fitted ratings"):
        db.report()
    db.load(write_file("user,movie,rating\nAda,Heat,4\n"))
    assert "three ratings" in db.report().read_text("utf-8")


@pytest.mark.once
def test_report_replay_split_describes_that_split(generated_db):
    html = generated_db.report(split="replay").read_text("utf-8")
    assert "Split replay" in html
    assert "This split estimates" in html


def test_report_large_data_set_samples_users_and_states_it(db, monkeypatch, tmp_path):
    db.load(
        generate_dataset(DatasetSize(rating_count=3000, user_count=90, movie_count=200), tmp_path),
        scale="0.5-5",
    )
    evaluated_user_counts = []

    def record_user_count(sandbox):
        evaluated_user_counts.append(sandbox.statistics.user_count)
        return compare_models(sandbox)

    monkeypatch.setattr(page, "TARGET_SAMPLE_INTERACTIONS", 1000)
    monkeypatch.setattr(page, "MIN_SAMPLE_USERS", 30)
    monkeypatch.setattr(page, "compare_models", record_user_count)
    assert db.report().read_text("utf-8").count("a sample of one user in 3") == 3
    assert 20 <= evaluated_user_counts[0] <= 40


@pytest.mark.once
def test_report_with_impressions_plots_each_variant(survey_db):
    run_sql(
        survey_db,
        """SELECT log_impressions(user_id, '{1,2,3,4,5,6}', (ARRAY['<b>', '_control', NULL])[1 + user_id % 3],
                                  now() - day * interval '1 day')
           FROM users, generate_series(1, 2) AS day""",
    )
    html = survey_db.report().read_text("utf-8")
    assert '<figure id="conversions">' in html
    assert '<figure id="daily-conversions">' in html
    assert "<b>" not in html
    query = "SELECT variant, n_users, n_impressions, n_conversions, rate FROM conversions"
    labels = {"<b>": "&lt;b&gt;", "_control": "_control", None: "(no variant)"}
    rows = run_sql(survey_db, query)
    assert len(rows) == 3
    for variant, *counts, rate in rows:
        cells = [labels[variant], *counts, f"{rate:.2%}"]
        assert "".join(f"<td>{cell}</td>" for cell in cells) in html
        assert html.count(f">{labels[variant]}</text>") == 2
