-- The second stage of a request: candidate generation.

CREATE FUNCTION pgrec_model.get_user_candidates(
    model_spec pgrec_model.models, profile pgrec_model.user_profile, fit pgrec_model.fit,
    seen_movie_ids bigint[], horizon text
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    target_user_id bigint := profile.user_id;
    model_name text := model_spec.model;
    candidates pgrec_model.user_candidates;
BEGIN
    IF model_spec.candidate_source <> 'scores' THEN
        RETURN pgrec_model.score_item_knn(model_spec, profile, fit, seen_movie_ids, horizon);
    END IF;
    SELECT movie_ids, scores INTO candidates.movie_ids, candidates.scores
    FROM pgrec.published_scores
    WHERE user_id = target_user_id AND model = model_name AND movie_ids <> '{}';
    RETURN candidates;
END $$;

-- Its arrays are null if the model published nothing for this user.
CREATE FUNCTION pgrec_model.get_published_predictions(target_user_id bigint, model_name text)
RETURNS pgrec_model.published_predictions LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    result pgrec_model.published_predictions;
BEGIN
    SELECT predicted_ids, predictions INTO result.movie_ids, result.ratings
    FROM pgrec.published_scores WHERE user_id = target_user_id AND model = model_name;
    RETURN result;
END $$;

CREATE FUNCTION pgrec_model.get_published_rating(
    predictions pgrec_model.published_predictions, movie_id bigint
) RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN pgrec_model.contains_sorted_id(movie_id, (predictions).movie_ids)
            THEN (predictions).ratings[width_bucket(movie_id, (predictions).movie_ids)] END;

-- The geometric mean of the members' scores, each scaled to a maximum of 1. Adding score_floor lets
-- a movie that one member lacks be penalized without being excluded.
CREATE FUNCTION pgrec_model.aggregate_group_scores(
    model_spec pgrec_model.models, member_profiles pgrec_model.user_profile[], fit pgrec_model.fit,
    seen_movie_ids bigint[], horizon text
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    score_floor constant double precision := 0.02;
    candidates pgrec_model.user_candidates;
BEGIN
    WITH member_lists AS MATERIALIZED (
        SELECT movie_ids, scores, because_movie_ids, scores[1] AS max_score,
               -- Published scores have no natural zero.
               CASE model_spec.candidate_source
                   WHEN 'scores' THEN scores[cardinality(scores)] ELSE 0
               END AS min_score
        FROM generate_subscripts(member_profiles, 1) AS member_index,
             pgrec_model.get_user_candidates(
                 model_spec, member_profiles[member_index], fit, seen_movie_ids, horizon)
        WHERE movie_ids IS NOT NULL
    )
    SELECT array_agg(movie_id), array_agg(score), array_agg(because_movie_id)
    INTO candidates.movie_ids, candidates.scores, candidates.because_movie_ids
    FROM (
        SELECT movie_id,
               score_floor * exp(sum(ln(1 + scaled_score / score_floor))
                                 / (SELECT count(*) FROM member_lists)) AS score,
               min(because_movie_id) AS because_movie_id
        FROM (SELECT unnest(movie_ids) AS movie_id,
                     unnest(scores) - min_score AS shifted_score,
                     max_score - min_score AS score_range,
                     unnest(because_movie_ids) AS because_movie_id
              FROM member_lists) AS member_scores,
             coalesce(shifted_score / nullif(score_range, 0), 1) AS scaled_score
        GROUP BY movie_id
        ORDER BY score DESC, movie_id
    ) AS ranked;
    RETURN candidates;
END $$;

-- After any per-user candidates, the ranking's scores are scaled to lie below all of theirs.
CREATE FUNCTION pgrec_model.plan_ranking_scan(
    model_spec pgrec_model.models, user_id bigint, fit pgrec_model.fit,
    candidates pgrec_model.user_candidates
) RETURNS pgrec_model.ranking_scan LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    no_page_limit constant integer := 2147483647;
    scan pgrec_model.ranking_scan := ROW(
        model_spec.ranking_formula, '-Infinity', 'Infinity', no_page_limit, 1, 0,
        coalesce(candidates.movie_ids, '{}'), '{}', false)::pgrec_model.ranking_scan;
BEGIN
    CASE model_spec.candidate_source
        WHEN 'ranking' THEN
            NULL;
        WHEN 'rotation' THEN
            scan.min_score := pgrec_model.hash_to_unit_interval(coalesce(user_id, 0), seed => 0);
            scan.max_score := scan.min_score + 1;
            scan.score_offset := -scan.min_score;
        WHEN 'item_knn' THEN
            -- The ranking's scores are at most 1, so this puts them below the last candidate's.
            -- With no candidates, they get the weight that they would have had among them.
            scan.score_scale := coalesce(candidates.scores[cardinality(candidates.scores)] / 2,
                                         pgrec_model.get_recent_popularity_weight());
        ELSE  -- a published model, which continues with popularity
            -- Counts are scaled to below 1, and then shifted to below the last candidate's score.
            scan.score_scale := 1.0 / (fit.interaction_count + 1);
            scan.score_offset := candidates.scores[cardinality(candidates.scores)]
                                 - greatest(model_spec.max_published_value, 1);
    END CASE;
    RETURN scan;
END $$;

-- PostgreSQL inlines this into its caller, and reads no more pages than that needs.
CREATE FUNCTION pgrec_model.list_candidates(
    candidates pgrec_model.user_candidates, scan pgrec_model.ranking_scan, is_personalized boolean
) RETURNS TABLE (
    movie_id bigint, score double precision, n_ratings bigint, movie_term double precision,
    because_movie_id bigint, is_from_scan boolean
) LANGUAGE sql STABLE PARALLEL SAFE
BEGIN ATOMIC
    SELECT unnest((candidates).movie_ids), unnest((candidates).scores), NULL::bigint,
           NULL::double precision, unnest((candidates).because_movie_ids), false
    WHERE is_personalized
    UNION ALL
    SELECT movie_id, score * (scan).score_scale + (scan).score_offset, n_ratings, movie_term,
           NULL, true
    FROM (
        SELECT unnest(movie_ids) AS movie_id, unnest(scores) AS score,
               unnest(rating_counts) AS n_ratings, unnest(movie_terms) AS movie_term
        FROM (
            SELECT * FROM pgrec_model.charts
            WHERE model = CASE WHEN (scan).page_limit > 0 THEN (scan).model END
              AND min_score <= (scan).max_score
              -- IS NOT TRUE keeps the planner from lowering its row estimate.
              AND (page >= (scan).page_limit) IS NOT TRUE
            ORDER BY min_score DESC, page
        ) AS pages
    ) AS ranking
    WHERE (score <= (scan).min_score OR score > (scan).max_score) IS NOT TRUE;
END;

-- Returns all of a list's candidates that are in `among`: the per-user ones, and then those that
-- the scan would reach, which are looked up by id. The caller then skips the scan.
CREATE FUNCTION pgrec_model.restrict_candidates(
    candidates pgrec_model.user_candidates, scan pgrec_model.ranking_scan,
    model_spec pgrec_model.models, fit pgrec_model.fit, among bigint[]
) RETURNS pgrec_model.user_candidates LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    ranking_formula text := model_spec.ranking_formula;
    tie_formula text := model_spec.tie_formula;
    restricted pgrec_model.user_candidates;
BEGIN
    SELECT array_agg(movie_id), array_agg(score), array_agg(because_movie_id)
    INTO restricted.movie_ids, restricted.scores, restricted.because_movie_ids
    FROM (SELECT unnest(candidates.movie_ids), unnest(candidates.scores),
                 unnest(candidates.because_movie_ids)) AS items (movie_id, score, because_movie_id)
    WHERE pgrec_model.contains_sorted_id(movie_id, among);

    SELECT restricted.movie_ids || array_agg(movie_id),
           restricted.scores || array_agg(rotated_score * scan.score_scale + scan.score_offset)
    INTO restricted.movie_ids, restricted.scores
    FROM (
        -- A rotation reaches the scores below its start in the ranking's second copy.
        SELECT movie_id,
               CASE WHEN score <= scan.min_score THEN score + 1 ELSE score END AS rotated_score
        FROM (
            SELECT movie_id,
                   pgrec_model.compute_movie_term(ranking_formula, stats, fit) AS score,
                   pgrec_model.compute_movie_term(tie_formula, stats, fit) AS tie_score
            FROM pgrec_model.movie_stats AS stats
            WHERE movie_id = ANY (among) AND (movie_id = ANY (restricted.movie_ids)) IS NOT TRUE
            OFFSET 0
        ) AS scored
        ORDER BY rotated_score DESC, tie_score DESC, movie_id
    ) AS ranked;
    RETURN restricted;
END $$;

COMMENT ON FUNCTION pgrec_model.get_user_candidates IS
    'One user''s candidates under a model that has per-user candidates, best first.';
COMMENT ON FUNCTION pgrec_model.get_published_rating IS
    'The published predicted rating of a movie, or null if there is none.';
COMMENT ON FUNCTION pgrec_model.aggregate_group_scores IS
    'The movies that suit every member, best first, each with one member''s reason.';
COMMENT ON FUNCTION pgrec_model.list_candidates IS
    'The per-user candidates and then the scan of the ranking, best first.';
COMMENT ON FUNCTION pgrec_model.plan_ranking_scan IS
    'Which part of a shared ranking a list reads, and how its scores are scaled.';
