"""The client's method that predicts ratings."""

from typing import TYPE_CHECKING, overload

from pgrec.api.lookup import LookupMixin
from pgrec.api.request import fetch_rows
from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import Prediction
from pgrec.database.lookup import Reference

if TYPE_CHECKING:
    import pandas as pd

    from pgrec.loading.readers.sources import Source

PREDICT_USAGE = "Specify either a user and a movie, or --pairs (pairs= in Python)."

# pgrec.predict_parts returns every field but the first, user_id.
_PREDICT_PARTS_COLUMNS = Prediction._fields[1:]


class PredictionMixin(LookupMixin):
    @overload
    def predict(
        self, user: Reference | None, movie: Reference, model: str | None = None
    ) -> Prediction: ...
    @overload
    def predict(self, *, pairs: "Source", model: str | None = None) -> "pd.DataFrame": ...
    def predict(
        self,
        user: Reference | None = None,
        movie: Reference | None = None,
        model: str | None = None,
        *,
        pairs: "Source | None" = None,
    ) -> "Prediction | pd.DataFrame":
        """Predict one user's rating of one movie, or a rating for each row of a table.

        Args:
            user: An id, a key or a name. None with a movie is an anonymous visitor.
            movie: An id, a key or a title.
            model: A name from `models()`. Default: the setting model.
            pairs: A DataFrame or a file with the columns user_id and movie_id, instead of user and
                movie. An unknown id in it is not an error.

        Returns:
            For a movie, a `Prediction` with `predicted_rating` and its terms. For pairs, a
            DataFrame of their columns plus predicted_rating, known_user, known_movie and model.

        Raises:
            NotFoundError: The user, the movie or the model does not exist.
            AmbiguousError: The name or the title has several matches.
            InputError: Neither movie nor pairs is specified, pairs is combined with user or movie,
                or an argument is invalid.
        """
        if movie is not None and pairs is None:
            return self._predict_rating(user, movie, model)
        if pairs is not None and user is None and movie is None:
            return self._predict_pairs(pairs, model)
        raise InputError(PREDICT_USAGE)

    def _predict_rating(
        self, user: Reference | None, movie: Reference, model: str | None
    ) -> Prediction:
        user_id = self._resolve_user_id(user)
        (row,) = fetch_rows(
            self,
            "call_predict_parts",
            _PREDICT_PARTS_COLUMNS,
            user_id=user_id,
            movie_ids=[self._resolve_movie_id(movie)],
            model=model,
        )
        return Prediction(user_id, *row)

    def _predict_pairs(self, pairs: "Source", model: str | None) -> "pd.DataFrame":
        from pgrec.external_models.pairs import predict_pairs
        from pgrec.loading import dataframe_reader

        with self.connection() as conn:
            dataframe = dataframe_reader.read_dataframe(pairs)
            return predict_pairs(conn, dataframe, validation.validate_str("model", model))
