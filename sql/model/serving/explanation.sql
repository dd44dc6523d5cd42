-- The parts of explain_recommendation. Each term is the difference that one stage of the request
-- makes to a movie's score.

CREATE FUNCTION pgrec_model.list_absence_reasons(
    target_movie_id bigint, profile pgrec_model.user_profile, filters pgrec_model.filters
) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
DECLARE
    movie pgrec_model.movie_metadata := (SELECT row FROM pgrec_model.get_movie($1) AS row);
    is_available constant boolean := movie.available;
BEGIN
    IF pgrec_model.contains_sorted_id(target_movie_id, profile.seen_movie_ids) THEN
        RETURN NEXT CASE WHEN target_movie_id = ANY (profile.rated_movie_ids) THEN 'rated'
                         WHEN target_movie_id = ANY (profile.watched_movie_ids) THEN 'watched'
                         ELSE 'likes' END;
    ELSIF pgrec_model.contains_sorted_id(target_movie_id, profile.excluded_movie_ids) THEN
        RETURN NEXT 'dismissed';
    END IF;
    IF NOT is_available THEN
        RETURN NEXT 'unavailable';
    END IF;
    IF (pgrec_model.get_movie_stats(target_movie_id)).movie_id IS NULL
       AND (target_movie_id = ANY (profile.pinned_ids)) IS NOT TRUE THEN
        RETURN NEXT 'not_refreshed';
    END IF;
    -- Each filter is tested alone.
    movie.available := true;
    RETURN QUERY
    SELECT filter_name
    FROM jsonb_each(to_jsonb(filters)) AS items (filter_name, filter_value),
         jsonb_populate_record(
             NULL::pgrec_model.filters, jsonb_build_object(filter_name, filter_value)) AS one_filter
    WHERE pgrec_model.matches_filters(movie, NULL, one_filter) IS NOT TRUE;
END $$;

CREATE FUNCTION pgrec_model.get_candidate_score(
    request pgrec_model.prepared_request, fit pgrec_model.fit, target_movie_id bigint
) RETURNS double precision LANGUAGE sql STABLE
RETURN (pgrec_model.restrict_candidates(
    (request).candidates, (request).scan, (request).model_spec, fit,
    among => ARRAY[target_movie_id])).scores[1];

-- The terms of a score before fatigue and pins. request was prepared without those, and score is
-- the movie's score in it.
CREATE FUNCTION pgrec_model.list_model_terms(
    request pgrec_model.prepared_request, seeds pgrec_model.seeds, fit pgrec_model.fit,
    target_movie_id bigint, score double precision
) RETURNS TABLE (term text, value double precision, seed_id bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    model_spec constant pgrec_model.models := request.model_spec;
    is_candidate constant boolean := target_movie_id = ANY ((request.candidates).movie_ids);
BEGIN
    IF seeds.movie_ids IS NOT NULL AND is_candidate THEN
        RETURN QUERY
        WITH contributions AS (
            SELECT seeds.movie_ids[seed_index] AS movie_id,
                   seed_weight * weights[array_position(neighbor_ids, target_movie_id)] AS amount
            FROM pgrec_model.list_seed_neighbors(seeds, model_spec, fit)
            WHERE target_movie_id = ANY (neighbor_ids)
        )
        (SELECT 'seed', amount, movie_id FROM contributions WHERE movie_id IS NOT NULL
         ORDER BY amount DESC, movie_id)
        UNION ALL
        SELECT 'popularity', coalesce(sum(amount), 0), NULL FROM contributions
        WHERE movie_id IS NULL
        UNION ALL
        SELECT 'diversity', round((score - sum(amount))::numeric, 12)::double precision, NULL
        FROM contributions;
    ELSIF model_spec.candidate_source IN ('ranking', 'rotation') OR is_candidate THEN
        RETURN QUERY SELECT 'model', score, NULL::bigint;
    ELSE
        RETURN QUERY SELECT 'popularity', score, NULL::bigint;
    END IF;
END $$;

COMMENT ON FUNCTION pgrec_model.list_absence_reasons IS
    'Why a request does not list a movie. It returns no row for one that is listed.';
