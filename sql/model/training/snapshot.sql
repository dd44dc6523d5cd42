-- A materialized view takes no arguments. So refit_baselines stores its own here for as long as it
-- runs. With no row, as during pg_restore, the views make a full fit.
CREATE UNLOGGED TABLE pgrec_model.refit_arguments (is_incremental boolean NOT NULL);

CREATE TYPE pgrec_model.snapshot_record_kind AS ENUM ('movie', 'rater', 'summary', 'change');

-- What the baselines are fitted to. It is one statement, so that the fit and the change log see one
-- state of the data at any isolation level. Requests never read it, and it identifies no user.
--
-- Each kind of record has columns of its own, which are null in the others' rows. Read it only
-- through the views below.
CREATE MATERIALIZED VIEW pgrec_model.training_snapshot AS
-- These keep the enums out of the queries that Citus sends to its workers, which lack them.
WITH raters AS MATERIALIZED (
    SELECT * FROM pgrec_model.live_raters
    WHERE (SELECT bias_method <> 'independent' FROM pgrec.settings)
), summary AS MATERIALIZED (
    SELECT checksum, (SELECT count(*) FROM pgrec.watches) AS watch_count
    FROM pgrec_model.live_metadata_checksum
)
SELECT 'movie'::pgrec_model.snapshot_record_kind AS kind,
       movie_id,
       -- movie
       n_ratings AS movie_rating_count,
       fixed_point_sum AS movie_fixed_point_sum,
       trending_count AS movie_trending_count,
       interaction_count AS movie_interaction_count,
       earliest_trending_at AS movie_earliest_trending_at,
       latest_past_at AS movie_latest_past_at,
       latest_at AS movie_latest_at,
       checksum AS movie_checksum,
       -- rater
       NULL::bigint AS rater_rating_count,
       NULL::double precision AS rater_rating_sum,
       NULL::integer[] AS rater_movie_indexes,
       -- summary
       NULL::bigint AS metadata_checksum,
       NULL::bigint AS watch_count,
       -- change
       NULL::pgrec_model.change_kind AS change_kind,
       NULL::smallint AS change_sign,
       NULL::double precision AS change_rating,
       NULL::timestamptz AS change_occurred_at
FROM pgrec_model.live_movie_totals
UNION ALL
SELECT 'rater', NULL,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
       n_ratings, rating_sum, movie_indexes,
       NULL, NULL,
       NULL, NULL, NULL, NULL
FROM raters
UNION ALL
SELECT 'summary', NULL,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
       NULL, NULL, NULL,
       checksum, watch_count,
       NULL, NULL, NULL, NULL
FROM summary
UNION ALL
SELECT 'change', movie_id,
       NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
       NULL, NULL, NULL,
       NULL, NULL,
       kind, sign, rating, occurred_at
FROM pgrec_model.changes
WITH NO DATA;

CREATE INDEX ON pgrec_model.training_snapshot (kind);

-- Compressing the arrays is slow. Statistics would keep samples of a deleted user's ratings.
ALTER MATERIALIZED VIEW pgrec_model.training_snapshot
    ALTER rater_movie_indexes SET STORAGE EXTERNAL,
    ALTER rater_movie_indexes SET STATISTICS 0,
    ALTER rater_rating_sum SET STATISTICS 0,
    ALTER movie_earliest_trending_at SET STATISTICS 0,
    ALTER movie_latest_past_at SET STATISTICS 0,
    ALTER movie_latest_at SET STATISTICS 0,
    ALTER change_rating SET STATISTICS 0,
    ALTER change_occurred_at SET STATISTICS 0;

CREATE VIEW pgrec_model.snapshot_movies AS
SELECT movie_id,
       movie_rating_count AS n_ratings,
       movie_fixed_point_sum AS fixed_point_sum,
       pgrec_model.from_fixed_point(movie_fixed_point_sum) AS rating_sum,
       movie_trending_count AS trending_count,
       movie_interaction_count AS interaction_count,
       movie_earliest_trending_at AS earliest_trending_at,
       movie_latest_past_at AS latest_past_at,
       movie_latest_at AS latest_at
FROM pgrec_model.training_snapshot WHERE kind = 'movie';

CREATE VIEW pgrec_model.snapshot_raters AS
SELECT rater_rating_count AS n_ratings,
       rater_rating_sum AS rating_sum,
       rater_movie_indexes AS movie_indexes
FROM pgrec_model.training_snapshot WHERE kind = 'rater';

CREATE VIEW pgrec_model.snapshot_summary AS
SELECT bit_xor(coalesce(movie_checksum, metadata_checksum)) AS data_checksum,
       max(watch_count) AS watch_count
FROM pgrec_model.training_snapshot WHERE kind IN ('movie', 'summary');

CREATE VIEW pgrec_model.snapshot_changes AS
SELECT change_kind AS kind, change_sign AS sign, movie_id, change_rating AS rating,
       change_occurred_at AS occurred_at
FROM pgrec_model.training_snapshot WHERE training_snapshot.kind = 'change';

COMMENT ON MATERIALIZED VIEW pgrec_model.training_snapshot IS
    'The aggregates of the ratings and watches that a fit reads, as of one statement.';
COMMENT ON VIEW pgrec_model.snapshot_movies IS 'live_movie_totals as of the snapshot.';
COMMENT ON VIEW pgrec_model.snapshot_raters IS
    'live_raters as of the snapshot. Empty if bias_method is independent.';
COMMENT ON VIEW pgrec_model.snapshot_summary IS
    'One row: the data checksum and the count of watches.';
COMMENT ON VIEW pgrec_model.snapshot_changes IS
    'The rows of the change log that the snapshot could see. Its totals already include them.';
