-- The rank and the score come from recommend itself.
CREATE FUNCTION pgrec.explain_recommendation(
    user_id bigint,
    movie_id bigint,
    model text DEFAULT NULL,
    genre text DEFAULT NULL,
    min_year integer DEFAULT NULL,
    max_year integer DEFAULT NULL,
    min_ratings bigint DEFAULT NULL,
    include_seen boolean DEFAULT false,
    genres text[] DEFAULT NULL,
    exclude bigint[] DEFAULT NULL,
    among bigint[] DEFAULT NULL,
    likes bigint[] DEFAULT NULL,
    horizon text DEFAULT 'auto',
    matching jsonpath DEFAULT NULL,
    pinned bigint[] DEFAULT NULL
) RETURNS SETOF pgrec.explanation LANGUAGE plpgsql STABLE ROWS 10 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    -- Most explained movies are near the top, so the whole list is read last.
    list_lengths constant integer[] := '{100, 2000, 1000000}';
    list_length integer;
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    fit_without_fatigue pgrec_model.fit := fit;
    model_spec pgrec_model.models :=
        pgrec_model.get_model(pgrec_model.resolve_model_name(model, fit, likes));
    requested_horizon text := pgrec_model.validate_horizon(horizon);
    filters pgrec_model.filters := pgrec_model.make_filters(
        genre, genres, min_year, max_year, min_ratings, exclude, among, matching);
    request pgrec_model.prepared_request;
    profile pgrec_model.user_profile;
    seeds pgrec_model.seeds;
    served_row pgrec.recommendation;
    result pgrec.explanation;
    user_term double precision;
    model_score double precision;
    fatigued_score double precision;
    final_term text;
BEGIN
    PERFORM pgrec_model.require_movie(movie_id);
    fit_without_fatigue.fatigue := 0;
    request := pgrec_model.prepare_request(
        model_spec, fit_without_fatigue, user_id, request_likes => likes,
        include_seen => include_seen, horizon => requested_horizon);
    profile := request.profile;
    profile.pinned_ids := pgrec_model.validate_pins(pinned);
    result.movie_id := movie_id;
    result.label := (SELECT pgrec_model.format_label(title, release_year)
                     FROM pgrec_model.get_movie(result.movie_id));
    result.model := (request.model_spec).model;
    IF (request.model_spec).candidate_source IN ('item_knn', 'weights') THEN
        seeds := pgrec_model.select_seeds(profile, fit, requested_horizon);
        result.horizon := CASE WHEN seeds.is_long_term THEN 'long_term' ELSE 'session' END;
    END IF;

    FOR result.absence_reason IN
        SELECT pgrec_model.list_absence_reasons(result.movie_id, profile, filters)
    LOOP
        RETURN NEXT result;
    END LOOP;
    IF FOUND THEN
        RETURN;
    END IF;

    FOREACH list_length IN ARRAY list_lengths LOOP
        SELECT * INTO served_row
        FROM pgrec.recommend(
            $1, list_length, $3, genre, min_year, max_year, min_ratings, include_seen, genres,
            exclude, among, likes => likes, horizon => requested_horizon, matching => matching,
            pinned => pinned) AS list
        WHERE list.movie_id = result.movie_id;
        EXIT WHEN FOUND;
    END LOOP;
    result.rank := served_row.rank;
    result.score := served_row.score;

    user_term := pgrec_model.compute_user_term((request.model_spec).ranking_formula, profile.bias);
    model_score := pgrec_model.get_candidate_score(request, fit, movie_id);
    fatigued_score := coalesce(model_score, 0);
    IF profile.has_impressions THEN
        fatigued_score := coalesce(pgrec_model.get_candidate_score(
            pgrec_model.prepare_request(
                model_spec, fit, user_id, request_likes => likes, include_seen => include_seen,
                horizon => requested_horizon, filters => filters),
            fit, movie_id), 0);
    END IF;
    final_term := CASE WHEN movie_id = ANY (profile.pinned_ids) THEN 'pin'
                       WHEN served_row.predicted_rating < profile.dislike_threshold THEN 'dislike'
                       ELSE 'leader' END;
    FOR result.term, result.value, result.because_movie_id IN
        SELECT *
        FROM pgrec_model.list_model_terms(request, seeds, fit, result.movie_id, model_score)
        WHERE value IS NOT NULL
        UNION ALL
        SELECT 'user_bias', user_term, NULL WHERE user_term <> 0
        UNION ALL
        SELECT 'fatigue', fatigued_score - coalesce(model_score, 0), NULL
        UNION ALL
        SELECT final_term, served_row.score - (fatigued_score + user_term), NULL
        WHERE served_row.score <> fatigued_score + user_term
    LOOP
        result.because_label := (SELECT pgrec_model.format_label(title, release_year)
                                 FROM pgrec_model.get_movie(result.because_movie_id));
        RETURN NEXT result;
    END LOOP;
END $$;

COMMENT ON FUNCTION pgrec.explain_recommendation IS
    'A movie''s rank in the list of recommend with these arguments, and the terms of its score. '
    'If it is not listed, the reasons for that.';
