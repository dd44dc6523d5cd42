"""pgrec's Python client against its peers on one dataset. Each row is printed when it is measured."""

import random
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

import pgrec
from benchmarks import peers
from benchmarks.harness import RATING_SCALE, drop_database, fetch_ids, time_call, time_calls
from benchmarks.markdown import print_header
from benchmarks.paired_timing import compare_timings

LARGE_DATASET_THRESHOLD = 2_000_000  # ratings; slow operations get fewer rounds above this
REQUESTS_PER_ROUND = 300
COPY_CHUNK_BYTES = 2**20
RATING_COLUMNS = "user_id, movie_id, rating, rated_at"
# rated_at also changes, so that the trending counts need an update.
_UPDATE_RATINGS = """
UPDATE pgrec.ratings SET rating = CASE WHEN rating < 5 THEN rating + 0.5 ELSE 4.5 END,
    rated_at = (SELECT max(rated_at) + interval '1 hour' FROM pgrec.ratings)
WHERE rating_id = ANY (%s)
"""
_INSERT_NEW_MOVIE = """
INSERT INTO pgrec.movies (title, release_year, genres)
SELECT 'A new movie', release_year, genres FROM pgrec.movies WHERE genres <> '{}' LIMIT 1
RETURNING movie_id
"""


def _require_agreement(
    quantity: str, pgrec_values: Any, peer_values: Any, tolerance: float = 1e-6
) -> None:
    if not np.allclose(pgrec_values, peer_values, rtol=0, atol=tolerance):
        raise SystemExit(
            f"The {quantity} differ by more than {tolerance}: "
            f"pgrec has {pgrec_values}, and the peer has {peer_values}."
        )


def _copy_from_csv(conn: psycopg.Connection, table: str, csv_path: Path) -> None:
    r"""Send a file of ratings as psql's \copy does."""
    statement = f"COPY {table} ({RATING_COLUMNS}) FROM STDIN CSV"
    with csv_path.open("rb") as file, conn.cursor().copy(statement) as copy:
        while chunk := file.read(COPY_CHUNK_BYTES):
            copy.write(chunk)


class _Comparison:
    def __init__(self, db: pgrec.Client, conn: psycopg.Connection, is_quick: bool) -> None:
        self.db = db
        self.conn = conn
        self.url = db.url()
        self.rng = random.Random(0)
        self.database_numbers = count()
        self.user_ids = fetch_ids(conn, "SELECT user_id FROM users ORDER BY 1")
        self.rating_count = db.status().n_ratings
        self.is_large = self.rating_count > LARGE_DATASET_THRESHOLD
        self.is_quick = is_quick
        self.slow_round_count = (1 if is_quick else 3) if self.is_large else 5
        self.is_batch_extrapolated = len(self.user_ids) > peers.MAX_BATCH_USER_COUNT
        self.batch_name_suffix = ", scaled up" if self.is_batch_extrapolated else ""

    def _select_target(
        self, at_10m: float | None = None, at_100k: float | None = None, at_32m: float | None = None
    ) -> float | None:
        """Return the target speed-up for this dataset, if it has one."""
        return {10_000_000: at_10m, 100_000: at_100k, 32_000_000: at_32m}.get(self.rating_count)

    def _update_random_ratings(self, update_count: int) -> None:
        rating_ids = self.rng.sample(range(1, self.rating_count + 1), update_count)
        self.conn.execute(_UPDATE_RATINGS, [rating_ids])

    def _fetch_movie_biases(self) -> dict[int, float]:
        return dict(self.conn.execute("SELECT movie_id, bias FROM movie_scores").fetchall())

    def _verify_movie_biases(self, peer: Any) -> None:
        peer_biases = peer.get_attribute("movie_biases")
        pgrec_biases = peer_biases.index.map(self._fetch_movie_biases())
        _require_agreement("movie biases", pgrec_biases, peer_biases)

    def _verify_baseline_lists(self, get_peer_list: Callable[[int], Iterable[int]]) -> None:
        """Compare biases instead of ids, because near ties can be in either order."""
        biases = self._fetch_movie_biases()
        for user_id in self.user_ids[:100]:
            rows = self.db.recommend(user_id, peers.LIST_LENGTH, "baseline")
            pgrec_biases = [biases[row.movie_id] for row in rows]
            peer_biases = [biases[movie_id] for movie_id in get_peer_list(user_id)]
            _require_agreement(
                f"biases in the list of user {user_id}", pgrec_biases, peer_biases, 1e-3
            )

    def _time_recommend_all(self, model: str, **options: Any) -> float:
        return time_call(
            lambda: self.db.recommend_all(peers.LIST_LENGTH, model, **options).to_pandas()
        )

    def _measure_in_new_database(self, measure: Callable[[pgrec.Client], float]) -> float:
        database_name = f"load{next(self.database_numbers)}"
        with pgrec.connect(database_name) as db:
            db.init(RATING_SCALE)
            self.conn.execute("CHECKPOINT")
            seconds = measure(db)
        drop_database(database_name)
        return seconds

    def _time_copy(self, table: str, csv_path: Path, db: pgrec.Client) -> float:
        with db.connection() as conn:
            conn.execute(f"CREATE TABLE public.unindexed AS SELECT {RATING_COLUMNS} FROM ratings")
            for referenced_table in ("users", "movies"):
                with (
                    self.conn.cursor().copy(f"COPY {referenced_table} TO STDOUT") as source,
                    conn.cursor().copy(f"COPY {referenced_table} FROM STDIN") as destination,
                ):
                    destination.write(b"".join(map(bytes, source)))
            return time_call(_copy_from_csv, conn, table, csv_path)

    def compare_first_load(self, data_directory: Path) -> None:
        csv_path = data_directory.with_name("ratings_copy.csv")
        export_statement = f"COPY ratings ({RATING_COLUMNS}) TO STDOUT CSV"
        with csv_path.open("wb") as file, self.conn.cursor().copy(export_statement) as rows:
            file.writelines(rows)

        def measure_load() -> float:
            return self._measure_in_new_database(
                lambda db: time_call(db.load, data_directory, refresh=False)
            )

        def measure_copy(table: str) -> float:
            return self._measure_in_new_database(partial(self._time_copy, table, csv_path))

        compare = partial(compare_timings, "First load, without its refresh", measure_load)
        compare(
            "`COPY` into the table, with its keys",
            partial(measure_copy, "ratings"),
            round_count=1 if self.is_large else 5,
        )
        compare(
            "`COPY` with no keys: the floor",
            partial(measure_copy, "unindexed"),
            round_count=self.slow_round_count,
        )
        csv_path.unlink()

    def compare_incremental_refresh(self) -> None:
        update_count = self.rating_count // 1000
        trending_days = cycle([91, 90])

        def measure_refresh() -> float:
            # Changing this setting takes a new snapshot, which empties the change log.
            self.db.config("trending_days", next(trending_days))
            self._update_random_ratings(update_count)
            return time_call(self.db.refresh, baselines_only=True)

        compare = partial(
            compare_timings, f"Baselines after {update_count:,} changes", measure_refresh
        )
        with peers.start_peer(peers.Pandas, self.url) as peer:

            def measure_fetch_and_fit() -> float:
                return peer.time_fetch() + peer.time_fit()

            peer.time_fetch()
            compare(
                "pandas, data in memory",
                peer.time_fit,
                self._select_target(at_10m=2),
                round_count=3 if self.is_quick else 7,
            )
            if self.is_quick:
                return
            compare("Fetch and pandas", measure_fetch_and_fit)
            measure_fetch_and_fit()  # includes the updates of pgrec's last round
            self._verify_movie_biases(peer)

    def compare_with_surprise(self) -> None:
        self.db.config("bias_method", "alternating")
        with peers.start_peer(peers.Surprise, self.url) as peer:
            measure_refresh = partial(time_call, self.db.refresh, baselines_only=True)
            compare_timings(
                "`alternating`",
                measure_refresh,
                "Surprise's `fit` alone",
                peer.time_fit,
                round_count=self.slow_round_count,
            )
            self._verify_movie_biases(peer)
            self.db.config("bias_method", "independent")
            pairs = peer.sample_pairs(1_000_000)
            measure_predict = partial(time_call, self.db.predict, pairs=pairs, model="baseline")
            compare_timings("A million predictions", measure_predict, "Surprise", peer.time_predict)

    def compare_with_implicit(self) -> None:
        def measure_refresh() -> float:
            self._update_random_ratings(self.rating_count // 100)
            return time_call(self.db.refresh)

        def measure_new_movie() -> float:
            """The movie is listed and has neighbours once catch_up returns."""
            (movie_id,) = fetch_ids(self.conn, _INSERT_NEW_MOVIE)
            seconds = time_call(self.db.catch_up)
            if not (self.db.similar(movie_id) and self.db.top(among=[movie_id])):
                raise SystemExit("The new movie has no neighbours, or is not listed.")
            self.conn.execute("DELETE FROM movies WHERE movie_id = %s", [movie_id])
            return seconds

        with peers.start_peer(peers.Implicit, self.url) as peer:
            compare_timings(
                "A full refresh, with the neighbours",
                measure_refresh,
                "Fetch and implicit's fit",
                lambda: peer.time_fetch() + peer.time_fit(),
                self._select_target(at_10m=1, at_100k=0.4, at_32m=2),
                self.slow_round_count,
            )
            compare_timings(
                "A new movie, until it has neighbours and is listed",
                measure_new_movie,
                "Fetch and implicit's fit",
                lambda: peer.time_fetch() + peer.time_fit(),
                self._select_target(at_10m=10),
                self.slow_round_count,
            )
            compare_timings(
                "`personal` for all users, no predicted ratings",
                partial(self._time_recommend_all, "personal", predict=False),
                "Fetch and implicit's lists",
                lambda: peer.time_fetch() + peer.time_recommend_all(),
                self._select_target(at_10m=1),
                self.slow_round_count,
            )

    def _compare_requests(
        self, model: str, peer_name: str, peer: Any, target_at_10m: float, **options: Any
    ) -> None:
        """In each round, both sides serve the same users."""
        user_ids = self.rng.choices(self.user_ids, k=10 * REQUESTS_PER_ROUND)
        pgrec_user_ids = cycle(user_ids)
        peer_user_ids = cycle(user_ids)

        def measure_pgrec() -> float:
            return time_calls(
                lambda user_id: self.db.recommend(user_id, peers.LIST_LENGTH, model, **options),
                islice(pgrec_user_ids, REQUESTS_PER_ROUND),
            )

        def measure_peer() -> float:
            return peer.time_requests(list(islice(peer_user_ids, REQUESTS_PER_ROUND)))

        target = self._select_target(at_10m=target_at_10m)
        arguments = "".join(f", {name}={value}" for name, value in options.items())
        compare_timings(
            f"One `{model}` list{arguments}",
            measure_pgrec,
            peer_name,
            measure_peer,
            target,
            5 if self.is_quick else 11,
        )

    def compare_baseline_lists(self) -> None:
        with peers.start_peer(peers.LensKit, self.url, "bias") as peer:
            self._compare_requests("baseline", "LensKit BiasScorer", peer, target_at_10m=3)
            self._verify_baseline_lists(peer.recommend_movies)
        with peers.start_peer(peers.NumPy, self.url) as peer:
            compare_timings(
                "`baseline` for all users",
                partial(self._time_recommend_all, "baseline"),
                "Fetch and a NumPy loop",
                peer.time_recommend_all,
                self._select_target(at_10m=1.5),
                round_count=3,
            )
            self._verify_baseline_lists(peer.get_attribute("recommendations").get)

    def compare_personal_lists(self) -> None:
        with peers.start_peer(peers.LensKit, self.url, "knn") as peer:
            compare = partial(self._compare_requests, "personal", "LensKit ItemKNN", peer)
            for horizon in ("session", "long_term"):
                compare(target_at_10m=2.5, horizon=horizon, predict=False)
                compare(target_at_10m=1.5, horizon=horizon)
            if self.is_quick:
                return
            compare_timings(
                "`personal` for all users",
                partial(self._time_recommend_all, "personal"),
                f"LensKit ItemKNN{self.batch_name_suffix}",
                peer.time_recommend_all,
                round_count=self.slow_round_count,
            )

    def compare_evaluation(self) -> None:
        # With these settings, baseline equals LensKit's BiasScorer.
        self.conn.execute("UPDATE settings SET bias_method = 'alternating', bias_iterations = 1")
        rows: list[Any] = []
        measure_evaluate = partial(time_call, lambda: rows.extend(self.db.evaluate("baseline")))
        with peers.start_peer(peers.LensKitEvaluation, self.url) as peer:
            peer_name = f"Fetch and LensKit{self.batch_name_suffix}"
            compare_timings(
                "Evaluating `baseline`",
                measure_evaluate,
                peer_name,
                peer.time_evaluate,
                round_count=self.slow_round_count,
            )
            if not self.is_batch_extrapolated:
                pgrec_metrics = [rows[0].rmse, rows[0].precision]
                peer_metrics = [peer.get_attribute("rmse"), peer.get_attribute("precision")]
                _require_agreement("RMSE and precision", pgrec_metrics, peer_metrics, 5e-4)
        self.conn.execute("UPDATE settings SET bias_method = DEFAULT, bias_iterations = DEFAULT")


def compare_with_peers(db: pgrec.Client, data_directory: Path, is_quick: bool) -> None:
    """Print the results for db, an embedded database that was loaded from data_directory.

    is_quick omits the rows that have no target, and uses fewer rounds.
    """
    with psycopg.connect(db.url(), autocommit=True) as conn:
        comparison = _Comparison(db, conn, is_quick)
        print_header("Work", "pgrec", "Against", "Its time", "Speed-up", "Range", "Target")
        comparison.compare_personal_lists()
        comparison.compare_baseline_lists()
        comparison.compare_with_implicit()
        comparison.compare_incremental_refresh()
        if not is_quick:
            comparison.compare_first_load(data_directory)
            comparison.compare_with_surprise()
            comparison.compare_evaluation()
