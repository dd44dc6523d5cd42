import numpy as np
import pandas as pd
import pytest

from pgrec.common.errors import InputError
from pgrec.common.progress import ignore_progress
from pgrec.external_models.adapters import _parse_setting, get_adapter
from pgrec.external_models.registry import LIBRARIES
from pgrec.external_models.scoring import Scorer, score_users


@pytest.mark.parametrize("library_name", LIBRARIES)
def test_registry_each_library_has_adapter(library_name):
    assert callable(get_adapter(library_name))


@pytest.mark.parametrize("value", [2.7, "2.7", 0, float("nan"), 10**400])
def test_parse_setting_integer_with_invalid_value_raises(value):
    with pytest.raises(InputError, match="factors must be an integer above 0"):
        _parse_setting("factors", value, 50)


def test_parse_setting_integer_with_whole_float_returns_integer():
    assert repr(_parse_setting("factors", 8.0, 50)) == "8"


def test_score_users_ids_beyond_float_precision_stay_exact():
    seen_id, unseen_id = 2**60 + 1, 2**60 + 3
    training_rows = pd.DataFrame({"user_id": [7], "movie_id": [seen_id]})
    scorer = Scorer(
        np.array([seen_id, unseen_id]),
        lambda user_id: np.array([5.0, 4.0, 3.0]),
        predicts_ratings=True,
    )
    model = score_users(scorer, training_rows, None, ignore_progress)
    assert list(model.rows.itertuples(index=False)) == [(7, unseen_id, 4.0)]
    assert list(model.predictions.itertuples(index=False)) == [(7, unseen_id, 4.0)]
