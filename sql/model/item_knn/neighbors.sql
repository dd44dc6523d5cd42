-- Each movie gets three lists from the same counts. docs/models.md gives the formulas.
--   transition  what users like next, for a request inside a session
--   taste       what users like at any time, for a user who returns
--   similarity  the closest movies, for similar_movies, audience and predicted ratings
--
-- It computes the lists of the movies in target_ids, or of all if that is null, whose
-- movie index % partition_count is partition_index.
CREATE FUNCTION pgrec_model.compute_neighbors(
    neighbor_state pgrec_model.neighbor_fit, target_ids bigint[], partition_index integer,
    partition_count integer
) RETURNS SETOF pgrec_model.neighbors LANGUAGE plpgsql STABLE PARALLEL SAFE COST 1e9
SET jit = off SET work_mem = '256MB' SET hash_mem_multiplier = 8 SET enable_sort = off AS $$
#variable_conflict use_column
DECLARE
    -- How much of each count enters each list. Where users return between most ratings, transitions
    -- already describe the next visit, so the taste list moves towards them.
    transition_count_factor constant double precision := 2;
    prior_factor_in_transition constant double precision := 1.5;
    taste_share_in_transition constant double precision := 0.15;
    transition_share_in_taste constant double precision :=
        transition_count_factor * neighbor_state.return_share;
    taste_share_in_taste constant double precision := 1 - neighbor_state.return_share;
    -- Subtracted from a count, because one shared user is weak evidence.
    count_discount constant double precision := 0.8;
    -- How much a neighbour's own popularity is discounted. Without times, momentum cannot select
    -- among the popular movies, so the exponent is higher.
    timed_transition_exponent constant double precision := 0.35;
    timed_taste_exponent constant double precision := 0.12;
    untimed_exponent constant double precision := 0.6 * (1 - neighbor_state.timed_share);
    transition_exponent constant double precision :=
        timed_transition_exponent * neighbor_state.timed_share + untimed_exponent;
    taste_exponent constant double precision :=
        (timed_taste_exponent * neighbor_state.timed_share + untimed_exponent)
            * (1 - neighbor_state.return_share)
        + transition_exponent * neighbor_state.return_share;
    similarity_exponent constant double precision := 0.6;
    activity_damping constant double precision := 20;
    -- A pair needs a count of sqrt(sample size / this). Rarer pairs are noise, and the majority.
    pruning_divisor constant double precision := 10;
    unknown_genre_cosine constant double precision := 0.5;
    prior_share_in_similarity constant double precision := 0.5;
    genre_weight_in_similarity constant double precision := 0.9;
    -- Movies that are rated very differently are less similar.
    mean_gap_weight constant double precision :=
        7 / (neighbor_state.scale_max - neighbor_state.scale_min);
    shrinkage constant double precision := neighbor_state.neighbor_shrinkage;
    -- By movie index.
    movie_ids bigint[];
    sample_rates double precision[];
    genre_masks bigint[];
    genre_counts integer[];
    transition_norms double precision[];
    taste_norms double precision[];
    similarity_norms double precision[];
    trend_factors double precision[];
    movie_means real[];
BEGIN
    SELECT array_agg(movie_id),
           array_agg(CASE WHEN movie_index % partition_count = partition_index
                               AND (movie_id = ANY (target_ids)) IS NOT FALSE
                          THEN sample_rate ELSE 0 END),
           array_agg(coalesce(genre_mask, 0)),
           array_agg(coalesce(genre_count, 0)),
           array_agg(greatest(interaction_count, 1) ^ transition_exponent),
           array_agg(greatest(interaction_count, 1) ^ taste_exponent),
           array_agg(greatest(interaction_count, 1) ^ similarity_exponent),
           array_agg(((recent_activity + activity_damping) / (expected_activity + activity_damping))
                     ^ neighbor_state.momentum),
           array_agg(coalesce(damped_mean, 0))
    INTO movie_ids, sample_rates, genre_masks, genre_counts, transition_norms, taste_norms,
         similarity_norms, trend_factors, movie_means
    FROM (SELECT * FROM pgrec_model.movie_features ORDER BY movie_index) AS features;

    RETURN QUERY
    SELECT movie_id, lists.*
    FROM (
        SELECT movie_index, movie_id, genre_mask, genre_count,
               content_neighbors, content_similarities, content_priors,
               transition_windows, taste_windows, untimed_windows,
               ceil(sqrt(interaction_count * sample_rate / pruning_divisor))::integer AS min_count,
               1 / sample_rate AS count_scale,
               greatest(interaction_count, 1) / transition_norms[movie_index] AS transition_norm,
               greatest(interaction_count, 1) / taste_norms[movie_index] AS taste_norm,
               greatest(interaction_count, 1) / similarity_norms[movie_index] AS similarity_norm
        FROM pgrec_model.movie_features
        LEFT JOIN pgrec_model.gather_windows(neighbor_state, sample_rates) USING (movie_index)
        WHERE sample_rates[movie_index] > 0
        OFFSET 0
    ) AS movie, LATERAL (
        WITH counts AS (
            SELECT * FROM pgrec_model.count_pairs(
                transition_windows, taste_windows, untimed_windows, content_neighbors, min_count)
            WHERE other_index NOT IN (0, movie_index)
        ), terms AS (
            SELECT other_index, transition_count, taste_count,
                   count_scale * (1 + coalesce(content_similarities[content_index], 0))
                       AS count_factor,
                   coalesce(content_priors[content_index], 0) AS prior,
                   coalesce(pgrec_model.compute_genre_cosine(
                                genre_mask, genre_count,
                                genre_masks[other_index], nullif(genre_counts[other_index], 0)),
                            unknown_genre_cosine) AS genre_cosine
            FROM counts, LATERAL (SELECT array_position(content_neighbors, other_index))
                             AS content (content_index)
            OFFSET 0
        ), pairs AS MATERIALIZED (
            SELECT other_index, taste_count,
                   ((transition_count_factor * transition_count
                     + taste_share_in_transition * taste_count)
                        * count_factor
                        / (transition_norm * transition_norms[other_index] + shrinkage)
                    + prior_factor_in_transition * prior)
                       * ranking_factor AS transition_weight,
                   (greatest(transition_share_in_taste * transition_count
                             + taste_share_in_taste * taste_count - count_discount, 0)
                        * count_factor
                        / (taste_norm * taste_norms[other_index] + shrinkage) + prior)
                       * ranking_factor AS taste_weight,
                   least(greatest(transition_count + taste_count - count_discount, 0)
                             * count_factor
                             / (similarity_norm * similarity_norms[other_index] + shrinkage)
                             * exp(-mean_gap_weight
                                   * abs(movie_means[movie_index] - movie_means[other_index]))
                         + prior_share_in_similarity * prior, 1)
                       * (1 - genre_weight_in_similarity * (1 - genre_cosine)) AS similarity
            FROM terms, LATERAL (
                SELECT (1 - neighbor_state.genre_weight * (1 - genre_cosine))
                       * trend_factors[other_index]) AS factors (ranking_factor)
        )
        SELECT neighbor_type, array_agg(movie_ids[other_index]),
               array_agg(weight / weight_divisor),
               array_agg(taste_count) FILTER (WHERE neighbor_type = 'similarity'),
               array_agg(movie_means[other_index]) FILTER (WHERE neighbor_type = 'similarity')
        FROM (
            -- Dividing by the root of the largest weight keeps a rare seed comparable to a popular
            -- one.
            SELECT 'transition'::pgrec_model.neighbor_type, *, sqrt(max(weight) OVER ())
            FROM (SELECT other_index, taste_count, transition_weight AS weight FROM pairs
                  WHERE transition_weight > 0 ORDER BY weight DESC, other_index
                  LIMIT neighbor_state.neighbors) AS top_pairs
            UNION ALL
            SELECT 'taste', *, sqrt(max(weight) OVER ())
            FROM (SELECT other_index, taste_count, taste_weight AS weight FROM pairs
                  WHERE taste_weight > 0 ORDER BY weight DESC, other_index
                  LIMIT neighbor_state.taste_neighbors) AS top_pairs
            UNION ALL
            (SELECT 'similarity', other_index, taste_count, similarity, 1 FROM pairs
             WHERE similarity > 0 ORDER BY similarity DESC, other_index
             LIMIT neighbor_state.neighbors)
        ) AS top_pairs (neighbor_type, other_index, taste_count, weight, weight_divisor)
        GROUP BY neighbor_type
    ) AS lists;
END $$;

-- PostgreSQL runs the branches of a UNION ALL in parallel, by default in up to three processes.
CREATE FUNCTION pgrec_model.compute_all_neighbors(neighbor_state pgrec_model.neighbor_fit)
RETURNS SETOF pgrec_model.neighbors LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT * FROM pgrec_model.compute_neighbors(neighbor_state, NULL, 0, partition_count => 3)
    UNION ALL
    SELECT * FROM pgrec_model.compute_neighbors(neighbor_state, NULL, 1, partition_count => 3)
    UNION ALL
    SELECT * FROM pgrec_model.compute_neighbors(neighbor_state, NULL, 2, partition_count => 3);
END $$;

COMMENT ON FUNCTION pgrec_model.compute_neighbors IS
    'The rows of the table neighbors for one partition of the catalogue.';
