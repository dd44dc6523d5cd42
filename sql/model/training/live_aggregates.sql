-- The aggregates of the live tables from which the training snapshot is built. Each query on
-- the interactions calls only built-in functions, so that Citus can run it where the rows are.

CREATE VIEW pgrec_model.hashed_interactions AS
SELECT *,
       hashint8extended(movie_id, hashfloat8extended(coalesce(rating, 'NaN'), hashfloat8extended(
           coalesce(date_part('epoch', rated_at), 'NaN'), hashint8extended(user_id, 0))))
           AS row_hash
FROM pgrec_model.live_interactions;

CREATE VIEW pgrec_model.live_metadata_checksum AS
SELECT coalesce(bit_xor(hashtextextended(concat_ws('|', title, release_year, genres), movie_id)), 0)
           AS checksum
FROM pgrec.movies;

-- Counts the interactions of the movies in movie_ids, or of all movies if that is null.
CREATE FUNCTION pgrec_model.count_interactions_since(window_start timestamptz, movie_ids bigint[])
RETURNS TABLE (movie_id bigint, window_count bigint, earliest_at timestamptz)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    SELECT movie_id, count(*), min(rated_at) FROM pgrec_model.live_interactions
    WHERE rated_at >= window_start AND (movie_ids IS NULL OR movie_id = ANY (movie_ids))
    GROUP BY movie_id;
END $$;

CREATE VIEW pgrec_model.live_all_time_totals AS
WITH totals AS MATERIALIZED (
    SELECT movie_id,
           count(rating) AS n_ratings,
           count(*) AS interaction_count,
           sum((rating * 1e9)::bigint) AS fixed_point_sum,  -- as to_fixed_point
           max(rated_at) AS latest_at,
           -- A time in the future is a data error, and must not move the trending window.
           max(rated_at) FILTER (WHERE rated_at <= (SELECT statement_timestamp()))
               AS latest_past_at,
           bit_xor(row_hash) AS checksum
    FROM pgrec_model.hashed_interactions
    GROUP BY movie_id
)
SELECT movie_id,
       coalesce(n_ratings, 0) AS n_ratings,
       coalesce(fixed_point_sum, 0) AS fixed_point_sum,
       coalesce(interaction_count, 0) AS interaction_count,
       latest_past_at,
       latest_at,
       coalesce(checksum, 0) AS checksum
FROM pgrec_model.movie_rows LEFT JOIN totals USING (movie_id);

-- Citus would send a query that reads both a table and pgrec's functions to the workers. These two
-- functions keep them apart. They are STABLE, so they see the state of the data that their caller
-- sees.
CREATE FUNCTION pgrec_model.read_all_time_totals()
RETURNS SETOF pgrec_model.live_all_time_totals LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM pgrec_model.live_all_time_totals;
END $$;

CREATE FUNCTION pgrec_model.read_movie_totals()
RETURNS TABLE (
    totals pgrec_model.live_all_time_totals, trending_count bigint,
    earliest_trending_at timestamptz
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    window_length interval := (SELECT trending_days FROM pgrec.settings) * interval '24 hours';
BEGIN
    RETURN QUERY
    WITH all_time AS MATERIALIZED (SELECT * FROM pgrec_model.read_all_time_totals())
    SELECT ROW(all_time.*)::pgrec_model.live_all_time_totals, coalesce(window_count, 0),
           earliest_at
    FROM all_time
    LEFT JOIN pgrec_model.count_interactions_since(
        (SELECT max(latest_past_at) FROM all_time) - window_length, movie_ids => NULL)
        USING (movie_id);
END $$;

CREATE VIEW pgrec_model.live_movie_totals AS
WITH movie_totals AS MATERIALIZED (
    SELECT (totals).*, trending_count, earliest_trending_at FROM pgrec_model.read_movie_totals()
)
SELECT * FROM movie_totals;

-- A movie_index is a movie's position in id order, from 1, so that an array can replace a join.
CREATE VIEW pgrec_model.live_raters AS
SELECT count(*) AS n_ratings,
       round(sum(rating)::numeric, 9)::double precision AS rating_sum,
       array_agg(movie_index) AS movie_indexes
FROM (
    SELECT user_id, rating,
           width_bucket(movie_id, (SELECT array_agg(movie_id ORDER BY movie_id) FROM pgrec.movies))
               AS movie_index
    FROM pgrec.ratings
    ORDER BY user_id, movie_id
) AS ordered_ratings
GROUP BY user_id;

COMMENT ON VIEW pgrec_model.hashed_interactions IS
    'The XOR of these hashes and of live_metadata_checksum is the data checksum, which changes '
    'when any rating, watch or movie is added, changed or deleted.';
COMMENT ON VIEW pgrec_model.live_movie_totals IS 'Each movie''s counts and rating sum.';
COMMENT ON VIEW pgrec_model.live_raters IS
    'Each user''s rated movies, for the iterative bias methods.';
