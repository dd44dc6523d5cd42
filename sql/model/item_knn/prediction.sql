-- What personal adds to the baseline's predicted rating. docs/models.md gives the formulas.

-- The damped mean of the baseline's residuals over the user's newest ratings, weighted by recency.
-- It captures a change in how strictly they rate.
CREATE FUNCTION pgrec_model.compute_recent_residual_mean(
    profile pgrec_model.user_profile, fit pgrec_model.fit
) RETURNS double precision LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    half_life constant double precision := 15;
    damping constant double precision := 8;
    -- No rating of an untimed user is newer than another, so all are used.
    rating_limit constant integer := CASE WHEN NOT profile.is_untimed THEN 45 END;
    expected_rating constant double precision := fit.global_mean + profile.bias;
    residual_mean double precision;
BEGIN
    SELECT sum(weight * residual) / (sum(weight) + damping) INTO residual_mean
    FROM (
        SELECT rating - expected_rating - coalesce(
                   (SELECT bias FROM pgrec_model.movie_stats WHERE movie_id = newest.movie_id), 0)
                   AS residual,
               pgrec_model.compute_decay(
                   rank() OVER (ORDER BY rated_at DESC NULLS LAST) - 1, half_life) AS weight
        FROM (SELECT unnest(profile.rated_movie_ids) AS movie_id, unnest(profile.ratings) AS rating,
                     unnest(profile.rating_times) AS rated_at
              ORDER BY rated_at DESC NULLS LAST, movie_id DESC LIMIT rating_limit) AS newest
    ) AS weighted;
    RETURN residual_mean;
END $$;

CREATE FUNCTION pgrec_model.compute_neighbor_term(
    weighted_residual_sum double precision, similarity_sum double precision,
    gain double precision DEFAULT 1.15, damping double precision DEFAULT 0.35
) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(gain * weighted_residual_sum / (similarity_sum + damping), 0);

-- The user's recent mean residual, plus the damped, similarity-weighted mean of their residuals
-- over the movie's neighbours. It returns a set so that PostgreSQL inlines it.
CREATE FUNCTION pgrec_model.compute_residual_adjustment(
    profile pgrec_model.user_profile, target_movie_id bigint, weight double precision
) RETURNS SETOF double precision LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT weight * (
        (profile).recent_residual_mean + pgrec_model.compute_neighbor_term(
            -- Each residual includes part of the recent mean, which is already added.
            sum(similarity * (rating - damped_mean - (profile).bias
                              - (profile).recent_residual_mean / 2)),
            sum(similarity)))
    FROM (
        SELECT neighbor_id, weights[neighbor_index] AS similarity,
               damped_means[neighbor_index] AS damped_mean,
               (profile).ratings[width_bucket(neighbor_id, (profile).rated_movie_ids)] AS rating
        FROM (SELECT unnest(neighbor_ids) AS neighbor_id,
                     generate_series(1, cardinality(neighbor_ids)) AS neighbor_index,
                     weights, damped_means
              FROM pgrec_model.neighbors
              WHERE movie_id = target_movie_id AND neighbor_type = 'similarity') AS similar_movies
    ) AS rated_neighbors
    -- IS TRUE makes this a lookup in one hash table for all movies, rather than a join for each.
    WHERE (neighbor_id IN (SELECT unnest((profile).rated_movie_ids))) IS TRUE;
END;

-- The thresholds are relative to the rating that the user is expected to give an average movie, so
-- that most movies pass them however strictly the user rates. The one for the rest of a list is the
-- lower, because users go on watching movies that they rate somewhat low.
CREATE FUNCTION pgrec_model.compute_rating_thresholds(
    profile pgrec_model.user_profile, fit pgrec_model.fit,
    OUT leader_threshold double precision, OUT dislike_threshold double precision
) LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    margin_share constant double precision := 0.125;
    margin constant double precision := margin_share * (fit.scale_max - fit.scale_min);
    neutral_rating constant double precision :=
        least((fit.scale_min + fit.scale_max) / 2, fit.global_mean);
    typical_rating constant double precision :=
        fit.global_mean + profile.bias
        + fit.personal_weight * coalesce(profile.recent_residual_mean, 0);
BEGIN
    leader_threshold := least(neutral_rating, typical_rating + margin);
    dislike_threshold := least(neutral_rating, typical_rating) - margin;
END $$;

CREATE FUNCTION pgrec_model.add_prediction_terms(
    profile pgrec_model.user_profile, fit pgrec_model.fit
) RETURNS pgrec_model.user_profile LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    thresholds record;
BEGIN
    IF profile.rated_movie_ids IS NOT NULL THEN
        profile.recent_residual_mean := pgrec_model.compute_recent_residual_mean(profile, fit);
    END IF;
    thresholds := pgrec_model.compute_rating_thresholds(profile, fit);
    profile.leader_threshold := thresholds.leader_threshold;
    profile.dislike_threshold := thresholds.dislike_threshold;
    RETURN profile;
END $$;

-- Among a group's first candidates, those that any member is expected to dislike move below the
-- others, in the same order.
CREATE FUNCTION pgrec_model.demote_group_dislikes(
    candidates pgrec_model.user_candidates, member_profiles pgrec_model.user_profile[],
    fit pgrec_model.fit
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    checked_count constant integer := 100;
    demotion_factor constant double precision :=
        candidates.scores[cardinality(candidates.scores)] / candidates.scores[1] / 2;
    member pgrec_model.user_profile;
    disliked_ids bigint[] := '{}';
    ranked pgrec_model.user_candidates;
BEGIN
    FOREACH member IN ARRAY member_profiles LOOP
        member := pgrec_model.add_prediction_terms(member, fit);
        CONTINUE WHEN member.recent_residual_mean IS NULL;
        disliked_ids := pgrec_model.sort_distinct_ids(disliked_ids || ARRAY(
            SELECT movie_id
            FROM pgrec_model.movie_stats AS stats,
                 pgrec_model.compute_residual_adjustment(member, movie_id, fit.personal_weight)
                     AS adjustment
            WHERE movie_id = ANY (candidates.movie_ids[: checked_count])
              AND pgrec_model.compute_predicted_rating(
                      'baseline', pgrec_model.compute_movie_term('baseline', stats, fit),
                      member.bias, adjustment, fit) < member.dislike_threshold));
    END LOOP;

    SELECT array_agg(movie_id), array_agg(score), array_agg(because_movie_id) INTO ranked
    FROM (
        SELECT movie_id, because_movie_id,
               CASE WHEN pgrec_model.contains_sorted_id(movie_id, disliked_ids)
                    THEN group_score * demotion_factor ELSE group_score END AS score
        FROM unnest(candidates.movie_ids, candidates.scores, candidates.because_movie_ids)
                 AS items (movie_id, group_score, because_movie_id)
        ORDER BY score DESC, movie_id
    ) AS demoted;
    RETURN ranked;
END $$;

COMMENT ON FUNCTION pgrec_model.compute_residual_adjustment IS
    'What personal adds to the baseline''s predicted rating of a movie.';
COMMENT ON FUNCTION pgrec_model.add_prediction_terms IS
    'Returns the profile with recent_residual_mean and the two thresholds.';
