"""The client passes horizon on to each request function."""

import pytest

import pgrec

REQUESTS = {
    "user": lambda db, horizon: db.recommend(1, horizon=horizon),
    "user_list": lambda db, horizon: db.recommend([1, 4], horizon=horizon),
    "group": lambda db, horizon: db.recommend_group([1, 4], horizon=horizon),
    "all_users": lambda db, horizon: list(db.recommend_all(horizon=horizon)),
}


@pytest.mark.once
@pytest.mark.parametrize("send_request", REQUESTS.values(), ids=REQUESTS)
def test_request_by_horizon_returns_rows_or_raises_input_error(survey_db, send_request):
    for horizon in ("auto", "session", "long_term"):
        assert send_request(survey_db, horizon)
    with pytest.raises(pgrec.InputError, match="horizon must be auto, session or long_term"):
        send_request(survey_db, "weekly")
    with pytest.raises(pgrec.InputError, match="horizon must be text"):
        send_request(survey_db, 1)
