-- The first stage of a request: reading the user's rows.

--   request_likes  likes that the request supplies, and that are not stored
--   needs_history  whether to read each interaction's rating and time
--   reads_feedback  whether to read watches, dismissals and impressions
CREATE FUNCTION pgrec_model.get_user_profile(
    id bigint,
    fit pgrec_model.fit,
    include_seen boolean DEFAULT false,
    request_likes bigint[] DEFAULT NULL,
    needs_history boolean DEFAULT false,
    reads_feedback boolean DEFAULT true
) RETURNS pgrec_model.user_profile LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    rated_ids bigint[];
    first_interaction_at timestamptz;
    dismissed_ids bigint[];
    movie_bias_sum double precision;
    profile pgrec_model.user_profile;
BEGIN
    IF id IS NOT NULL THEN
        IF needs_history THEN
            SELECT array_agg(movie_id), sum(rating), array_agg(rating), array_agg(rated_at),
                   min(rated_at), max(rated_at)
            INTO rated_ids, profile.rating_sum, profile.ratings, profile.rating_times,
                 first_interaction_at, profile.last_interaction_at
            FROM (SELECT movie_id, rating, rated_at FROM pgrec.ratings
                  WHERE user_id = $1 ORDER BY movie_id) AS user_ratings;
        ELSE
            SELECT array_agg(movie_id), sum(rating) INTO rated_ids, profile.rating_sum
            FROM (SELECT movie_id, rating FROM pgrec.ratings
                  WHERE user_id = $1 ORDER BY movie_id) AS user_ratings;
        END IF;
        IF reads_feedback THEN
            SELECT array_agg(movie_id) FILTER (WHERE kind = 'watch'),
                   array_agg(occurred_at) FILTER (WHERE kind = 'watch'),
                   array_agg(movie_id) FILTER (WHERE kind = 'dismissal'),
                   bool_or(kind = 'impression'),
                   least(first_interaction_at, min(occurred_at)),
                   greatest(profile.last_interaction_at, max(occurred_at))
            INTO profile.watched_movie_ids, profile.watch_times, dismissed_ids,
                 profile.has_impressions, first_interaction_at, profile.last_interaction_at
            FROM (
                -- contains_sorted_id is written out, because a Citus worker does not have it.
                SELECT movie_id, watched_at, 'watch' FROM pgrec.watches
                WHERE user_id = $1
                  AND rated_ids[width_bucket(movie_id, rated_ids)] IS DISTINCT FROM movie_id
                UNION ALL
                SELECT movie_id, NULL, 'dismissal' FROM pgrec.dismissals WHERE user_id = $1
                UNION ALL
                (SELECT NULL, NULL, 'impression' FROM pgrec.impressions WHERE user_id = $1
                 ORDER BY (shown_at AT TIME ZONE 'UTC')::date LIMIT 1)
            ) AS feedback (movie_id, occurred_at, kind);
        END IF;
        IF rated_ids IS NULL THEN
            PERFORM pgrec_model.require_user(id);
        ELSIF fit.bias_method = 'alternating' THEN
            SELECT sum(bias) INTO movie_bias_sum
            FROM pgrec_model.movie_stats WHERE movie_id = ANY (rated_ids);
        END IF;
    END IF;
    IF request_likes IS NOT NULL THEN
        profile.request_likes := nullif(pgrec_model.sort_distinct_ids(request_likes), '{}');
        PERFORM pgrec_model.require_movie(liked_id) FROM unnest(profile.request_likes) AS liked_id;
    END IF;

    profile.user_id := id;
    profile.rated_movie_ids := rated_ids;
    profile.is_untimed := first_interaction_at IS NOT DISTINCT FROM profile.last_interaction_at;
    profile.bias := pgrec_model.compute_bias(profile.rating_sum, cardinality(rated_ids),
                                             fit.global_mean, movie_bias_sum, fit.user_damping);
    profile.seen_movie_ids := CASE
        WHEN include_seen THEN NULL
        WHEN profile.watched_movie_ids || profile.request_likes IS NULL THEN rated_ids
        ELSE pgrec_model.sort_distinct_ids(
            rated_ids || profile.watched_movie_ids || profile.request_likes)
    END;
    profile.excluded_movie_ids := CASE
        WHEN dismissed_ids IS NULL THEN profile.seen_movie_ids
        ELSE pgrec_model.sort_distinct_ids(profile.seen_movie_ids || dismissed_ids)
    END;
    RETURN profile;
END $$;

-- A group excludes what any member excludes, and takes its most negative member's bias.
CREATE FUNCTION pgrec_model.merge_group_profiles(member_profiles pgrec_model.user_profile[])
RETURNS pgrec_model.user_profile LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    merged pgrec_model.user_profile;
    member pgrec_model.user_profile;
BEGIN
    FOREACH member IN ARRAY member_profiles LOOP
        merged.user_id := least(merged.user_id, member.user_id);
        merged.bias := least(merged.bias, member.bias);
        merged.seen_movie_ids := merged.seen_movie_ids || member.seen_movie_ids;
        merged.excluded_movie_ids := merged.excluded_movie_ids || member.excluded_movie_ids;
    END LOOP;
    merged.seen_movie_ids := pgrec_model.sort_distinct_ids(merged.seen_movie_ids);
    merged.excluded_movie_ids := pgrec_model.sort_distinct_ids(merged.excluded_movie_ids);
    RETURN merged;
END $$;

-- It is SECURITY DEFINER because a view calls it with the reader's privileges.
CREATE FUNCTION pgrec_model.get_user_stats(
    id bigint, OUT n_ratings bigint, OUT mean_rating double precision, OUT bias double precision
) LANGUAGE plpgsql STABLE PARALLEL SAFE COST 2000 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    profile record := pgrec_model.get_user_profile(
        id, (SELECT fit FROM pgrec_model.fit), reads_feedback => false);
BEGIN
    n_ratings := coalesce(cardinality(profile.rated_movie_ids), 0);
    mean_rating := profile.rating_sum / n_ratings;
    bias := profile.bias;
END $$;

CREATE FUNCTION pgrec_model.get_user_biases(user_ids bigint[], fit pgrec_model.fit)
RETURNS TABLE (user_id bigint, bias double precision) LANGUAGE plpgsql STABLE AS $$
#variable_conflict use_column
DECLARE
    -- From one user in this many on, one scan of the ratings is faster than a lookup per user.
    full_scan_divisor constant integer := 4;
BEGIN
    IF fit.bias_method = 'alternating' OR cardinality(user_ids) < fit.n_users / full_scan_divisor
    THEN
        RETURN QUERY
        SELECT user_id,
               (pgrec_model.get_user_profile(
                   user_id, fit, reads_feedback => false)).bias
        FROM pgrec_model.user_rows
        WHERE user_id = ANY (user_ids);
    ELSE
        RETURN QUERY
        WITH user_totals AS MATERIALIZED (
            SELECT user_id, sum(rating) AS rating_sum, count(*) AS rating_count
            FROM pgrec.ratings GROUP BY user_id
        )
        SELECT user_id,
               pgrec_model.compute_bias(
                   rating_sum, rating_count, fit.global_mean, NULL, fit.user_damping)
        FROM pgrec_model.user_rows LEFT JOIN user_totals USING (user_id);
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.get_user_profile IS
    'A user''s movies and bias. Raises RC001 for an unknown user, and RC002 for an unknown like.';
COMMENT ON FUNCTION pgrec_model.merge_group_profiles IS 'One profile for several users.';
COMMENT ON FUNCTION pgrec_model.get_user_stats IS 'One row of the view user_biases.';
COMMENT ON FUNCTION pgrec_model.get_user_biases IS
    'The live biases of these users. It may return other users too.';
