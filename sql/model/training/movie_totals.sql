-- Each movie's counts and rating sum, from a new snapshot or from the old one plus the change log.

CREATE VIEW pgrec_model.unapplied_changes AS
SELECT kind, sign::integer, movie_id, rating, occurred_at FROM pgrec_model.changes
UNION ALL
SELECT kind, -sign, movie_id, rating, occurred_at FROM pgrec_model.snapshot_changes;

-- A rating supersedes its user's watch of the same movie, and the log identifies no user. So the
-- interactions of a changed movie that has both are counted again from the live tables. Its rating
-- count and sum always follow from the log.
CREATE VIEW pgrec_model.movies_to_recount AS
SELECT movie_id, coalesce(interaction_count, 0) AS interaction_count
FROM (
    SELECT movie_id,
           bool_or(kind = 'rating') AS has_changed_rating,
           bool_or(kind = 'watch') AS has_changed_watch
    FROM pgrec_model.unapplied_changes
    WHERE kind IN ('rating', 'watch')
    GROUP BY movie_id
) AS changed
LEFT JOIN pgrec_model.snapshot_movies USING (movie_id)
WHERE (has_changed_rating OR n_ratings > 0)
  AND (has_changed_watch
       OR (SELECT true FROM pgrec.watches WHERE watches.movie_id = changed.movie_id LIMIT 1));

-- A movie may have several rows, and none of its interactions is later than the largest.
CREATE VIEW pgrec_model.latest_time_bounds AS
SELECT movie_id, latest_at AS upper_bound FROM pgrec_model.snapshot_movies
WHERE latest_at IS NOT NULL
UNION ALL
SELECT movie_id, max(occurred_at) FROM pgrec_model.changes
WHERE occurred_at IS NOT NULL GROUP BY movie_id
UNION ALL
-- A deleted rating may have superseded a watch of any time.
SELECT DISTINCT movie_id, 'infinity'::timestamptz FROM pgrec_model.changes
WHERE kind = 'rating' AND sign < 0
  AND (SELECT true FROM pgrec.watches LIMIT 1);

-- It visits movies in descending order of those bounds, and stops when no other movie can have a
-- later time.
CREATE FUNCTION pgrec_model.find_latest_past_time(recency_rank integer DEFAULT 1)
RETURNS timestamptz LANGUAGE plpgsql STABLE AS $$
DECLARE
    candidate record;
    latest_time timestamptz;
BEGIN
    FOR candidate IN SELECT * FROM pgrec_model.latest_time_bounds ORDER BY upper_bound DESC LOOP
        EXIT WHEN candidate.upper_bound <= latest_time;
        latest_time := greatest(latest_time, (
            SELECT rated_at FROM pgrec_model.live_interactions
            WHERE movie_id = candidate.movie_id AND rated_at <= statement_timestamp()
            ORDER BY rated_at DESC NULLS LAST
            OFFSET recency_rank - 1 LIMIT 1));
    END LOOP;
    RETURN latest_time;
END $$;

-- It is STABLE so that all of its queries see one state of the data.
CREATE FUNCTION pgrec_model.compute_incremental_totals()
RETURNS TABLE (
    movie_id bigint, n_ratings bigint, rating_sum double precision, trending_count bigint,
    interaction_count bigint, log_row_count bigint
) LANGUAGE plpgsql STABLE SET max_parallel_workers_per_gather = 0 AS $$
#variable_conflict use_column
DECLARE
    window_length interval := (SELECT trending_days FROM pgrec.settings) * interval '24 hours';
    old_window_start timestamptz := coalesce(
        (SELECT max(latest_past_at) FROM pgrec_model.snapshot_movies) - window_length, 'infinity');
    new_window_start timestamptz;
BEGIN
    -- A writer may have invalidated the log since refit_baselines checked it.
    IF NOT pgrec_model.is_change_log_complete() THEN
        RETURN QUERY
        SELECT movie_id, n_ratings, pgrec_model.from_fixed_point(fixed_point_sum), trending_count,
               interaction_count, NULL::bigint
        FROM pgrec_model.live_movie_totals;
        RETURN;
    END IF;
    new_window_start := coalesce(pgrec_model.find_latest_past_time() - window_length, 'infinity');

    RETURN QUERY
    SELECT movie.movie_id,
           coalesce(previous.n_ratings, 0) + coalesce(delta.n_ratings, 0),
           pgrec_model.from_fixed_point(
               coalesce(previous.fixed_point_sum, 0) + coalesce(delta.fixed_point_sum, 0)),
           CASE
               WHEN recount.movie_id IS NOT NULL THEN (
                   SELECT count(*) FROM pgrec_model.live_interactions AS live
                   WHERE live.movie_id = movie.movie_id AND rated_at >= new_window_start)
               -- Add or subtract the interactions between the two starts of the window.
               WHEN new_window_start < old_window_start
                    OR new_window_start
                       > least(previous.earliest_trending_at, delta.earliest_trending_at)
               THEN old_window_count
                    + CASE WHEN new_window_start < old_window_start THEN 1 ELSE -1 END * (
                        SELECT count(*) FROM pgrec_model.live_interactions AS live
                        WHERE live.movie_id = movie.movie_id
                          AND rated_at >= least(old_window_start, new_window_start)
                          AND rated_at < greatest(old_window_start, new_window_start))
               ELSE old_window_count
           END,
           CASE
               WHEN recount.movie_id IS NOT NULL THEN (
                   SELECT count(*) FROM pgrec_model.live_interactions AS live
                   WHERE live.movie_id = movie.movie_id)
               ELSE coalesce(previous.interaction_count, 0) + coalesce(delta.interaction_count, 0)
           END,
           (SELECT count(*) FROM pgrec_model.changes)
    FROM pgrec_model.movie_rows AS movie
    LEFT JOIN pgrec_model.snapshot_movies AS previous ON previous.movie_id = movie.movie_id
    LEFT JOIN (
        SELECT movie_id,
               sum(sign) FILTER (WHERE kind = 'rating') AS n_ratings,
               sum(sign * pgrec_model.to_fixed_point(rating)) AS fixed_point_sum,
               sum(sign) AS interaction_count,
               sum(sign) FILTER (WHERE occurred_at >= old_window_start) AS trending_count,
               min(occurred_at) FILTER (WHERE occurred_at >= old_window_start)
                   AS earliest_trending_at
        FROM pgrec_model.unapplied_changes
        WHERE kind IN ('rating', 'watch')
        GROUP BY movie_id
    ) AS delta ON delta.movie_id = movie.movie_id
    LEFT JOIN pgrec_model.movies_to_recount AS recount ON recount.movie_id = movie.movie_id,
    LATERAL (SELECT coalesce(previous.trending_count, 0) + coalesce(delta.trending_count, 0))
        AS old_window (old_window_count);
END $$;

-- log_row_count is the size of the change log that these totals include. It is null if they were
-- read from the live tables, and so match no state of the log.
CREATE MATERIALIZED VIEW pgrec_model.movie_totals AS
SELECT (row_number() OVER (ORDER BY movie_id))::integer AS movie_index, *
FROM (
    SELECT movie_id, n_ratings, rating_sum, trending_count, interaction_count,
           (SELECT count(*) FROM pgrec_model.snapshot_changes) AS log_row_count
    FROM pgrec_model.snapshot_movies
    WHERE (SELECT is_incremental FROM pgrec_model.refit_arguments) IS NOT TRUE
    UNION ALL
    SELECT * FROM pgrec_model.compute_incremental_totals()
    WHERE (SELECT is_incremental FROM pgrec_model.refit_arguments)
) AS totals
WITH NO DATA;

CREATE FUNCTION pgrec_model.hash_movie_totals(
    movie_id bigint, n_ratings bigint, rating_sum double precision, trending_count bigint,
    interaction_count bigint
) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashint8extended(movie_id, hashint8extended(n_ratings, hashfloat8extended(
    rating_sum, hashint8extended(trending_count, interaction_count))));

-- A refresh locks the snapshot, and `status` must not wait, so it reads these figures instead.
-- Each count is the snapshot's minus the logged changes that it includes, so that the count plus
-- the whole log is the live count.
CREATE MATERIALIZED VIEW pgrec_model.log_base AS
SELECT (SELECT coalesce(sum(n_ratings), 0) FROM pgrec_model.snapshot_movies)
           - coalesce(sum(sign) FILTER (WHERE kind = 'rating'), 0) AS n_ratings,
       (SELECT watch_count FROM pgrec_model.snapshot_summary)
           - coalesce(sum(sign) FILTER (WHERE kind = 'watch'), 0) AS n_watches,
       count(*) FILTER (WHERE kind IN ('rating', 'watch', 'movie')) AS snapshot_change_count,
       ARRAY(SELECT movie_id FROM pgrec_model.snapshot_movies
             WHERE latest_at > statement_timestamp()) AS future_dated_movie_ids
FROM pgrec_model.snapshot_changes
WITH NO DATA;

CREATE UNIQUE INDEX ON pgrec_model.log_base (n_ratings);

COMMENT ON VIEW pgrec_model.unapplied_changes IS
    'The logged changes that the snapshot lacks. Those that it includes cancel out.';
COMMENT ON VIEW pgrec_model.movies_to_recount IS
    'The changed movies that have both ratings and watches.';
COMMENT ON FUNCTION pgrec_model.find_latest_past_time IS
    'The latest past time such that some movie has recency_rank interactions at or after it. It '
    'does not scan them all.';
COMMENT ON FUNCTION pgrec_model.compute_incremental_totals IS
    'The totals that a new snapshot would have, in time linear in the changes and the catalogue.';
COMMENT ON MATERIALIZED VIEW pgrec_model.movie_totals IS 'The input of the baselines'' fit.';
COMMENT ON FUNCTION pgrec_model.hash_movie_totals IS
    'For comparing a movie''s fitted totals with its live ones.';
COMMENT ON MATERIALIZED VIEW pgrec_model.log_base IS
    'One row: the counts to which the whole log adds, and the movies with a time in the future.';
