-- Comparing users' tastes. docs/feedback.md gives the formula.

-- How far each of a user's ratings lies above what the baseline expects of them. A watch counts as
-- a mild like. movie_ids ascends, and is null for a user with no rating or watch.
CREATE FUNCTION pgrec_model.get_taste_vector(
    target_user_id bigint, fit pgrec_model.fit,
    OUT movie_ids bigint[], OUT deviations double precision[], OUT norm double precision
) LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    watch_share_of_scale constant double precision := 0.125;
    profile constant pgrec_model.user_profile :=
        pgrec_model.get_user_profile(target_user_id, fit, needs_history => true);
BEGIN
    SELECT array_agg(movie_id), array_agg(deviation), sqrt(sum(deviation * deviation))
    INTO movie_ids, deviations, norm
    FROM (
        SELECT movie_id,
               coalesce(rating - fit.global_mean - profile.bias,
                        watch_share_of_scale * (fit.scale_max - fit.scale_min)) AS deviation
        FROM (SELECT unnest(profile.rated_movie_ids || profile.watched_movie_ids) AS movie_id,
                     unnest(profile.ratings) AS rating) AS interactions
        ORDER BY movie_id
    ) AS sorted;
END $$;

-- The recent viewers of the user's most distinctive movies, by how far they agree on those.
CREATE FUNCTION pgrec_model.find_similar_user_candidates(
    movie_ids bigint[], deviations double precision[], fit pgrec_model.fit, row_limit bigint
) RETURNS bigint[] LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    probed_movie_count constant integer := 100;
    viewers_per_movie constant integer := 300;
BEGIN
    RETURN ARRAY(
        SELECT viewer_id
        FROM (SELECT * FROM unnest(movie_ids, deviations) AS items (movie_id, deviation)
              ORDER BY abs(deviation) DESC, hashint8(movie_id)
              LIMIT probed_movie_count) AS probed,
             pgrec_model.get_recent_viewers(movie_id, viewers_per_movie + row_limit)
        GROUP BY viewer_id
        ORDER BY sum(deviation * coalesce(viewer_rating - fit.global_mean, deviation)) DESC,
                 viewer_id
        LIMIT row_limit);
END $$;
