-- The likes from which item-kNN starts. docs/models.md gives the formulas.

-- Interpolates between a long-term parameter and its value inside a session. Where users return
-- between most ratings, their next visit continues the last one.
CREATE FUNCTION pgrec_model.interpolate_by_return_share(
    long_term_value double precision, session_value double precision, fit pgrec_model.fit
) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (1 - (fit).return_share) * long_term_value + (fit).return_share * session_value;

-- A like's age is the number of newer likes, so those at one time have the same age. A watch counts
-- as the scale's midpoint. A request's like counts as the scale's maximum, and as the newest.
CREATE FUNCTION pgrec_model.select_seeds(
    profile pgrec_model.user_profile, fit pgrec_model.fit, horizon text
) RETURNS pgrec_model.seeds LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    long_term_half_life constant double precision := 30;
    -- No like of an untimed user is newer than another, so this many are used.
    max_seed_count constant integer := 100;
    midpoint double precision := (fit.scale_min + fit.scale_max) / 2;
    scale_range double precision := fit.scale_max - fit.scale_min;
    -- The margin allows for rounding where all of the user's ratings are equal.
    mean_rating double precision := profile.rating_sum / cardinality(profile.ratings) - 1e-9;
    request_like_count integer := coalesce(cardinality(profile.request_likes), 0);
    half_life double precision := fit.half_life;
    seed_count integer := fit.recent_likes;
    seeds pgrec_model.seeds;
BEGIN
    seeds.is_long_term := horizon = 'long_term' OR (horizon = 'auto' AND NOT
        pgrec_model.is_in_session(profile.last_interaction_at,
                                  pgrec_model.get_request_time(profile.user_id),
                                  fit.session_minutes));
    IF seeds.is_long_term THEN
        seed_count := fit.taste_likes;
        half_life := 1 / pgrec_model.interpolate_by_return_share(
            1 / greatest(long_term_half_life, fit.half_life), 1 / fit.half_life, fit);
    END IF;
    IF profile.is_untimed THEN
        seed_count := max_seed_count;
    END IF;
    seed_count := least(greatest(seed_count, request_like_count), max_seed_count);

    SELECT array_agg(movie_id), array_agg(weight),
           array_agg(CASE WHEN (rating >= mean_rating) IS NOT FALSE THEN movie_id END)
    INTO seeds.movie_ids, seeds.weights, seeds.reason_ids
    FROM (
        SELECT movie_id, rating,
               sqrt((like_value - fit.scale_min) / scale_range) * pgrec_model.compute_decay(
                   rank() OVER (ORDER BY occurred_at DESC NULLS LAST) - 1, half_life) AS weight
        FROM (
            SELECT movie_id, rating, coalesce(rating, midpoint) AS like_value, occurred_at
            FROM (
                SELECT unnest(profile.rated_movie_ids || profile.watched_movie_ids),
                       unnest(profile.ratings),  -- null for the watches, which come last
                       unnest(profile.rating_times || profile.watch_times)
                UNION ALL
                SELECT unnest(profile.request_likes), fit.scale_max, 'infinity'
            ) AS interactions (movie_id, rating, occurred_at)
            WHERE (rating >= midpoint) IS NOT FALSE
              AND (request_like_count = 0 OR occurred_at = 'infinity'
                   OR NOT pgrec_model.contains_sorted_id(movie_id, profile.request_likes))
            ORDER BY occurred_at DESC NULLS LAST, like_value DESC, hashint8(movie_id)
            LIMIT seed_count
        ) AS newest_likes
        ORDER BY weight DESC, hashint8(movie_id)
    ) AS weighted_likes;
    RETURN seeds;
END $$;

COMMENT ON FUNCTION pgrec_model.select_seeds IS
    'Resolves the horizon, and returns the user''s newest likes with their weights.';
