-- What a build reads from the live tables. Each query on the interactions calls only built-in
-- functions, so that a distributed database can run it where the rows are.

-- One user's movies in time order. A movie index is a movie's position in movie_ids, from 1, so
-- that an array can replace a join. It is negated for a rating below the scale's midpoint.
CREATE TYPE pgrec_model.history AS (
    user_id bigint,
    interaction_count bigint,
    is_untimed boolean,
    checksum bigint,
    signed_indexes integer[]
);

-- Interactions at the same time are ordered by a hash, because ids follow a form's column order.
-- The plan is made per call, so that movie_ids is a constant, which width_bucket need not copy.
CREATE FUNCTION pgrec_model.read_histories(
    movie_ids bigint[], user_ids bigint[] DEFAULT NULL,
    after_user_id bigint DEFAULT NULL, max_user_id bigint DEFAULT NULL
) RETURNS SETOF pgrec_model.history LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1e7
SET plan_cache_mode = force_custom_plan SET enable_bitmapscan = off AS $$
DECLARE
    midpoint double precision := (SELECT (scale_min + scale_max) / 2 FROM pgrec.installation);
BEGIN
    RETURN QUERY
    SELECT user_id, count(*), min(rated_at) IS NOT DISTINCT FROM max(rated_at), bit_xor(row_hash),
           array_agg(width_bucket(movie_id, movie_ids)
                         * CASE WHEN rating < midpoint THEN -1 ELSE 1 END
                     ORDER BY rated_at NULLS FIRST, row_hash)
    FROM pgrec_model.hashed_interactions
    WHERE (user_ids IS NULL OR user_id = ANY (user_ids))
      AND (after_user_id IS NULL OR user_id > after_user_id)
      AND (max_user_id IS NULL OR user_id <= max_user_id)
    GROUP BY user_id;
END $$;

CREATE FUNCTION pgrec_model.get_users_per_range()
RETURNS integer LANGUAGE sql STABLE PARALLEL SAFE RETURN 500;

-- Ranges that together cover every possible user id, for parallel workers to divide between them.
-- A null bound is no bound.
CREATE VIEW pgrec_model.user_id_ranges AS
SELECT lag(max_user_id) OVER (ORDER BY max_user_id NULLS LAST) AS after_user_id, max_user_id
FROM (
    SELECT user_id
    FROM (SELECT user_id, row_number() OVER (ORDER BY user_id) AS user_number FROM pgrec.users)
             AS numbered
    WHERE user_number % pgrec_model.get_users_per_range() = 0
    UNION ALL
    SELECT NULL
) AS bounds (max_user_id);

-- Estimates two statistics from these users' interactions, which are sample_rate of all.
--
-- The recent interactions are the newest recent_share of all, and at least min_recent_count, in
-- whole hours. One user fills at most a fifteenth of that quota, so that an import cannot push out
-- everyone else. An interaction with no time, or with a future time, counts as the oldest. So where
-- nothing has a time, everything is recent.
CREATE FUNCTION pgrec_model.compute_time_statistics(
    user_ids bigint[], sample_rate double precision, session_minutes integer,
    OUT recent_since timestamptz, OUT return_share double precision
) LANGUAGE plpgsql STABLE AS $$
DECLARE
    recent_share constant double precision := 0.06;
    min_recent_count constant integer := 500;
    min_recent_user_count constant integer := 15;
    latest_valid_time constant timestamptz := statement_timestamp() + interval '1 day';
    session_gap constant interval := session_minutes * interval '1 minute';
BEGIN
    WITH interactions AS MATERIALIZED (
        SELECT rated_at,
               row_number() OVER newest_first AS recency_rank,
               lag(rated_at) OVER newest_first - session_gap > rated_at AS ends_session
        FROM pgrec_model.live_interactions
        WHERE user_id = ANY (user_ids) AND rated_at <= latest_valid_time
        WINDOW newest_first AS (PARTITION BY user_id ORDER BY rated_at DESC ROWS CURRENT ROW)
    ), quota AS MATERIALIZED (
        SELECT ceil(greatest(recent_share * count(*), sample_rate * min_recent_count))::bigint
                   AS recent_count,
               coalesce(avg(ends_session::integer), 0) AS session_end_share
        FROM interactions
    )
    SELECT coalesce((
               SELECT date_bin('1 hour', rated_at, 'epoch')
               FROM interactions
               WHERE recency_rank <= recent_count / min_recent_user_count + 1
               ORDER BY rated_at DESC OFFSET greatest(recent_count - 1, 0) LIMIT 1), '-infinity'),
           session_end_share
    INTO recent_since, return_share
    FROM quota;
END $$;

-- Counts the interactions of the movies in movie_ids, or of all movies if that is null.
CREATE FUNCTION pgrec_model.count_interactions(movie_ids bigint[], recent_since timestamptz)
RETURNS SETOF pgrec_model.movie_counts LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    latest_valid_time constant timestamptz := statement_timestamp() + interval '1 day';
BEGIN
    RETURN QUERY
    SELECT movie_id, count(rating), coalesce(round(sum(rating)::numeric, 6), 0)::double precision,
           count(*),
           count(*) FILTER (WHERE recent_since = '-infinity'
                               OR rated_at BETWEEN recent_since AND latest_valid_time)
    FROM pgrec_model.live_interactions
    WHERE movie_ids IS NULL OR movie_id = ANY (movie_ids)
    GROUP BY movie_id;
END $$;

-- A movie's sample is the users whose sample key is below its sample rate.
CREATE FUNCTION pgrec_model.get_sample_key(user_id bigint)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN pgrec_model.hash_to_unit_interval(user_id, seed => 3);

COMMENT ON FUNCTION pgrec_model.read_histories IS
    'The histories of the users in user_ids or in a range of ids. movie_ids ascends.';
COMMENT ON FUNCTION pgrec_model.compute_time_statistics IS
    'The time from which interactions are recent, and neighbor_fit.return_share.';
