-- The global mean, the biases and the means of movies. docs/models.md gives the formulas.

-- It holds a copy of pgrec.settings as of the refresh. Requests read user_damping here, so that it
-- matches the settings that movie_stats.bias was computed with. A row of it is called `fit`.
CREATE MATERIALIZED VIEW pgrec_model.fit AS
SELECT settings.singleton, model, top_n, user_damping, movie_damping, bias_method, bias_iterations,
       shrinkage, trending_days, neighbors, neighbor_window, neighbor_shrinkage, neighbor_sample,
       taste_neighbors, taste_window, taste_likes, recent_likes, half_life, session_minutes,
       momentum, genre_weight, variety, personal_weight, fatigue, impression_days,
       conversion_hours,
       scale_min,
       scale_max,
       coalesce(rating_sum / nullif(n_ratings, 0), (scale_min + scale_max) / 2) AS global_mean,
       n_ratings,
       interaction_count,
       -- From the data of the neighbours' last build, so that auto never picks an unfitted model.
       (SELECT pgrec_model.choose_auto_model(sum(activity.n_ratings)::bigint,
                                             sum(activity.interaction_count)::bigint)
        FROM pgrec_model.movie_counts AS activity) AS auto_model,
       coalesce((SELECT return_share FROM pgrec_model.neighbor_fit), 0) AS return_share,
       (SELECT count(*) FROM pgrec.users) AS n_users,
       n_movies,
       min_rating_count,
       max_rating_count,
       totals_checksum,
       log_row_count,
       (SELECT data_checksum FROM pgrec_model.snapshot_summary) AS data_checksum,
       statement_timestamp() AS refreshed_at
FROM pgrec.settings, pgrec.installation, (
    SELECT count(*) AS n_movies,
           coalesce(sum(n_ratings), 0)::bigint AS n_ratings,
           coalesce(sum(interaction_count), 0)::bigint AS interaction_count,
           min(nullif(n_ratings, 0)) AS min_rating_count,
           max(n_ratings) AS max_rating_count,
           max(log_row_count) AS log_row_count,
           sum(rating_sum::numeric)::double precision AS rating_sum,
           bit_xor(pgrec_model.hash_movie_totals(
               movie_id, n_ratings, rating_sum, trending_count, interaction_count))
               AS totals_checksum
    FROM pgrec_model.movie_totals
) AS global_totals
WITH NO DATA;

CREATE UNIQUE INDEX ON pgrec_model.fit (refreshed_at);

-- A sum of differences would have rounding errors that split ties. rating_sum - n * mean has none.
CREATE FUNCTION pgrec_model.compute_bias(
    rating_sum double precision, n_ratings bigint, global_mean double precision,
    other_bias_sum double precision, damping double precision
) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN pgrec_model.divide_or_zero(
    rating_sum - n_ratings * global_mean - coalesce(other_bias_sum, 0), n_ratings + damping);

-- Sums of multiples of 2^-32 are exact, so the order of a movie's raters cannot change its bias.
CREATE FUNCTION pgrec_model.quantize_bias(bias double precision)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN round(4294967296 * bias) / 4294967296;

-- An iteration fits the users to the movies' biases, and then the movies to the users'.
--   independent  starts from the movies' own biases, and makes no iteration
--   alternating  starts there too, which counts as its first iteration, and makes the rest
--   user_first   starts from zero, and makes one iteration
CREATE FUNCTION pgrec_model.compute_movie_biases(fit pgrec_model.fit)
RETURNS double precision[] LANGUAGE sql STABLE
SET jit = off SET work_mem = '256MB'
BEGIN ATOMIC
    WITH RECURSIVE raters AS MATERIALIZED (
        SELECT (row_number() OVER ())::integer AS rater_index, n_ratings, rating_sum, movie_indexes
        FROM pgrec_model.snapshot_raters
    ), movies AS MATERIALIZED (
        SELECT movie_index, n_ratings, rating_sum, rater_indexes
        FROM pgrec_model.movie_totals
        LEFT JOIN (
            SELECT movie_index, array_agg(rater_index) AS rater_indexes
            FROM (SELECT rater_index, unnest(movie_indexes) AS movie_index FROM raters) AS pairs
            GROUP BY movie_index
        ) AS raters_by_movie USING (movie_index)
        ORDER BY movie_index
    ), iterations (remaining_count, movie_biases) AS (
        SELECT CASE (fit).bias_method
                   WHEN 'alternating' THEN (fit).bias_iterations - 1
                   WHEN 'user_first' THEN 1
                   ELSE 0
               END,
               ARRAY(SELECT CASE (fit).bias_method
                                WHEN 'user_first' THEN 0
                                ELSE pgrec_model.compute_bias(rating_sum, n_ratings,
                                    (fit).global_mean, 0, (fit).movie_damping)
                            END
                     FROM pgrec_model.movie_totals
                     ORDER BY movie_index)
        UNION ALL
        SELECT remaining_count - 1,
               ARRAY(SELECT pgrec_model.compute_bias(
                         rating_sum, n_ratings, (fit).global_mean,
                         (SELECT sum(user_biases[rater_index])
                          FROM (SELECT unnest(rater_indexes) AS rater_index) AS indexes),
                         (fit).movie_damping)
                     FROM movies)
        FROM iterations, LATERAL (
            SELECT ARRAY(SELECT pgrec_model.quantize_bias(pgrec_model.compute_bias(
                             rating_sum, n_ratings, (fit).global_mean,
                             (SELECT sum(movie_biases[movie_index])
                              FROM (SELECT unnest(movie_indexes) AS movie_index) AS indexes),
                             (fit).user_damping))
                         FROM raters) AS user_biases
            WHERE remaining_count > 0
            OFFSET 0  -- computes the array once, not once per movie
        ) AS user_step
    )
    SELECT movie_biases FROM iterations WHERE remaining_count = 0;
END;

CREATE MATERIALIZED VIEW pgrec_model.movie_stats AS
SELECT movie_id,
       totals.n_ratings,
       coalesce(extended_count, trending_count) AS trending_count,
       totals.interaction_count,
       rating_sum / nullif(totals.n_ratings, 0) AS mean_rating,
       CASE totals.n_ratings
           WHEN 0 THEN global_mean
           ELSE (shrinkage * global_mean + rating_sum) / (shrinkage + totals.n_ratings)
       END AS bayesian_mean,
       (SELECT pgrec_model.compute_movie_biases(fit) FROM pgrec_model.fit)[movie_index] AS bias,
       coalesce(recent_popularity_score, 0) AS recent_popularity_score
FROM pgrec_model.movie_totals AS totals
LEFT JOIN pgrec_model.movie_activity USING (movie_id)
LEFT JOIN pgrec_model.count_extended_trending_window() USING (movie_id)
CROSS JOIN pgrec_model.fit
WITH NO DATA;

CREATE UNIQUE INDEX ON pgrec_model.movie_stats (movie_id);

CREATE FUNCTION pgrec_model.get_movie_stats(id bigint)
RETURNS pgrec_model.movie_stats LANGUAGE plpgsql STABLE PARALLEL SAFE COST 5 AS $$
BEGIN
    RETURN (SELECT stats FROM pgrec_model.movie_stats AS stats WHERE movie_id = id);
END $$;

COMMENT ON MATERIALIZED VIEW pgrec_model.fit IS
    'One row: the global mean, the counts and the settings of the last refresh.';
COMMENT ON FUNCTION pgrec_model.compute_bias IS
    'A user''s or a movie''s damped bias. other_bias_sum is the sum of the other side''s biases '
    'over its ratings.';
COMMENT ON FUNCTION pgrec_model.compute_movie_biases IS 'Every movie''s bias, by movie_index.';
COMMENT ON MATERIALIZED VIEW pgrec_model.movie_stats IS
    'Each movie''s counts, means, bias and recent popularity.';
COMMENT ON FUNCTION pgrec_model.get_movie_stats IS
    'One row of movie_stats. Unlike a subquery, it has no start-up cost where it is not evaluated.';
