-- Assigning each interaction to a part. See sandbox.sql for the conventions of this directory.
--
-- Each split_* query creates the table split_interactions. Its column is_untimed is true for a row
-- whose part does not depend on its time.

-- name: split_by_user
-- Each user's last tenth, rounded up, is test, and the tenth before it is validation. An untimed
-- user's rows are ordered by a hash, because movie_id order would follow a survey form's columns.
CREATE UNLOGGED TABLE pgrec.split_interactions AS
SELECT user_id, movie_id, rating, rated_at, is_untimed,
       CASE WHEN interaction_count < 3 THEN {TRAIN}  -- too few for one row in each part
            ELSE CASE (interaction_count - row_number() OVER user_history)
                      / ((interaction_count + 9) / 10)  -- tenths from the end of the history
                     WHEN 0 THEN {TEST}
                     WHEN 1 THEN {VALIDATION}
                     ELSE {TRAIN}
                 END
       END::smallint AS part
FROM (SELECT user_id, movie_id, rating, rated_at FROM pgrec.sampled_interactions) AS interactions
JOIN (SELECT user_id, count(*) AS interaction_count,
             {is_random} OR min(rated_at) IS NOT DISTINCT FROM max(rated_at) AS is_untimed
      FROM pgrec.sampled_interactions
      GROUP BY user_id) AS user_totals USING (user_id)
WINDOW user_history AS (
    PARTITION BY user_id
    ORDER BY CASE WHEN NOT is_untimed THEN rated_at END NULLS FIRST,
             CASE WHEN is_untimed THEN hashint8extended(movie_id, hashint8extended(user_id, {seed}))
                  ELSE movie_id END);

-- name: split_by_time
-- The same two cutoff times for all users, so that no training row is later than a held-out one.
-- A row without a time is a training row.
CREATE UNLOGGED TABLE pgrec.split_interactions AS
SELECT user_id, movie_id, rating, rated_at, rated_at IS NULL AS is_untimed,
       CASE WHEN rated_at > cutoff_times[2] THEN {TEST}
            WHEN rated_at > cutoff_times[1] THEN {VALIDATION}
            ELSE {TRAIN}
       END::smallint AS part
FROM pgrec.sampled_interactions,
     (SELECT percentile_disc(ARRAY[0.8, 0.9]) WITHIN GROUP (ORDER BY rated_at) AS cutoff_times
      FROM pgrec.sampled_interactions) AS percentiles
ORDER BY user_id;

-- name: split_by_session
-- A session ends where the user's next row is more than session_minutes later. All users alternate,
-- in id order, between test and validation. If a user of the held-out part has two or more
-- sessions, the first ten rows of the last are held out, and the rest of it is unused. All other
-- rows are training rows, including those of the other part's users and those without a time.
CREATE UNLOGGED TABLE pgrec.split_interactions AS
WITH interactions AS MATERIALIZED (
    SELECT user_id, movie_id, rating, rated_at FROM pgrec.sampled_interactions
), gaps AS (
    SELECT user_id, rated_at,
           rated_at > lag(rated_at) OVER (PARTITION BY user_id ORDER BY rated_at)
                      + (SELECT session_minutes FROM pgrec.settings) * interval '1 minute'
               AS follows_gap
    FROM interactions
), last_sessions AS (
    SELECT user_id,
           max(rated_at) FILTER (WHERE follows_gap) AS started_at,  -- null for a single session
           CASE row_number() OVER (ORDER BY user_id) % 2
               WHEN 1 THEN {TEST}
               ELSE {VALIDATION}
           END AS user_part
    FROM gaps
    GROUP BY user_id
)
SELECT user_id, movie_id, rating, rated_at, rated_at IS NULL AS is_untimed,
       CASE WHEN NOT is_in_held_out_session THEN {TRAIN}
            WHEN row_number() OVER user_session <= 10 THEN {held_out_part}
            ELSE {UNUSED}
       END::smallint AS part
FROM interactions
JOIN last_sessions USING (user_id),
LATERAL (SELECT (user_part = {held_out_part} AND rated_at >= started_at) IS TRUE)
    AS membership (is_in_held_out_session)
WINDOW user_session AS (PARTITION BY user_id, is_in_held_out_session ORDER BY rated_at, movie_id);

-- name: split_by_fold
-- Each user's rows are shuffled and assigned round-robin to the folds. The first fold is random,
-- from 20 bits of a hash.
CREATE UNLOGGED TABLE pgrec.split_interactions AS
SELECT user_id, movie_id, rating, rated_at, true AS is_untimed,
       CASE (row_number() OVER shuffled + (hashint8extended(user_id, {seed}) & 1048575)) % {folds}
           WHEN {fold_index} THEN {held_out_part}
           ELSE {TRAIN}
       END::smallint AS part
FROM (SELECT user_id, movie_id, rating, rated_at FROM pgrec.sampled_interactions OFFSET 0)
    AS interactions
WINDOW shuffled AS (
    PARTITION BY user_id ORDER BY hashint8extended(movie_id, hashint8extended(user_id, {seed})));

-- name: split_nothing
CREATE UNLOGGED TABLE pgrec.split_interactions AS
SELECT user_id, movie_id, rating, rated_at, false AS is_untimed, {TRAIN}::smallint AS part
FROM pgrec.sampled_interactions
ORDER BY user_id;

-- name: mark_replayed_rows
-- Of each user's held-out rows, the first half is replayed after the fit, up to ten after those
-- stay held out, and the rest is unused.
UPDATE pgrec.split_interactions AS interactions
SET part = CASE WHEN row_index <= replayed_count THEN {REPLAYED} ELSE {UNUSED} END
FROM (SELECT user_id, movie_id,
             count(*) OVER (PARTITION BY user_id) / 2 AS replayed_count,
             row_number() OVER (
                 PARTITION BY user_id
                 ORDER BY rated_at, hashint8extended(movie_id, hashint8extended(user_id, {seed}))
             ) AS row_index
      FROM pgrec.split_interactions
      WHERE part = {held_out_part}) AS numbered
WHERE (interactions.user_id, interactions.movie_id) = (numbered.user_id, numbered.movie_id)
  AND row_index NOT BETWEEN replayed_count + 1 AND replayed_count + 10;

-- name: create_held_out_tables
CREATE INDEX ON pgrec.split_interactions (user_id);
ANALYZE pgrec.split_interactions (user_id, movie_id, rating, part);

CREATE UNLOGGED TABLE pgrec.held_out AS
SELECT user_id, movie_id, rating, rated_at, is_untimed
FROM pgrec.split_interactions
WHERE part = {held_out_part};

CREATE UNLOGGED TABLE pgrec.held_out_by_user WITH (parallel_workers = 8) AS
SELECT user_id,
       bool_or(is_untimed) AS is_untimed,
       min(rated_at) AS requested_at,
       array_agg(movie_id) FILTER (WHERE rating IS NOT NULL) AS rated_movie_ids,
       array_agg(rating) FILTER (WHERE rating IS NOT NULL) AS ratings,
       array_agg(movie_id) FILTER (WHERE {liked}::double precision IS NULL OR rating >= {liked})
           AS relevant_movie_ids
FROM pgrec.held_out
GROUP BY user_id;

-- Only users with held-out rows need recommendations.
CREATE UNLOGGED TABLE pgrec.users WITH (parallel_workers = 8) AS
SELECT user_id, NULL::text AS name, NULL::text AS external_id FROM pgrec.held_out_by_user;
ALTER TABLE pgrec.users ADD PRIMARY KEY (user_id);

ANALYZE pgrec.users, pgrec.held_out, pgrec.held_out_by_user (user_id, relevant_movie_ids);

-- name: check_contents
SELECT EXISTS (SELECT FROM pgrec.split_interactions) AS has_interactions,
       EXISTS (SELECT FROM pgrec.held_out) AS has_held_out_rows,
       EXISTS (SELECT FROM pgrec.split_interactions WHERE rating IS NULL) AS has_watches,
       (SELECT session_minutes FROM pgrec.settings);

-- name: has_distinct_times
SELECT coalesce(min(rated_at) < max(rated_at), false) FROM pgrec.split_interactions;

-- name: select_parts
SELECT user_id, movie_id, rating, rated_at
FROM pgrec.split_interactions
WHERE part = ANY ({parts})
ORDER BY user_id, rated_at NULLS FIRST, movie_id;

-- name: get_statistics
-- The counts of SplitStatistics. Requires a fitted model and the table requests.
WITH row_counts AS (
    SELECT count(*) FILTER (WHERE part = {TRAIN}) AS train_count,
           count(*) FILTER (WHERE part = {VALIDATION}) AS validation_count,
           count(*) FILTER (WHERE part = {TEST}) AS test_count,
           count(*) FILTER (WHERE part = {REPLAYED}) AS replayed_count,
           count(*) FILTER (WHERE part = {held_out_part}) AS held_out_count,
           count(*) FILTER (WHERE is_untimed) AS untimed_row_count
    FROM pgrec.split_interactions
), user_counts AS (
    SELECT count(*) AS user_count,
           count(*) FILTER (WHERE is_untimed) AS untimed_user_count,
           count(relevant_movie_ids) AS ranking_user_count,
           count(relevant_movie_ids) FILTER (WHERE is_in_session) AS in_session_user_count,
           avg((cardinality(relevant_movie_ids) < {k})::integer)::double precision
               AS fraction_below_k,
           avg(least(cardinality(relevant_movie_ids), {k}))
               FILTER (WHERE relevant_movie_ids IS NOT NULL)::double precision / {k}
               AS max_precision
    FROM pgrec.held_out_by_user JOIN pgrec.requests USING (user_id)
)
SELECT row_counts.*, user_counts.*,
       (SELECT count(*) FROM pgrec_model.movie_stats
        WHERE interaction_count = 0 AND movie_id IN (SELECT movie_id FROM pgrec.held_out))
           AS cold_movie_count
FROM row_counts, user_counts;
