-- It is STABLE so that all of its queries use one MVCC snapshot, and never see half of a refresh.
-- ROWS 1 understates its result. With more, the planner never calls it from parallel workers.
CREATE FUNCTION pgrec.recommend(
    user_id bigint,
    n bigint DEFAULT NULL,
    model text DEFAULT NULL,
    genre text DEFAULT NULL,
    min_year integer DEFAULT NULL,
    max_year integer DEFAULT NULL,
    min_ratings bigint DEFAULT NULL,
    include_seen boolean DEFAULT false,
    genres text[] DEFAULT NULL,
    exclude bigint[] DEFAULT NULL,
    among bigint[] DEFAULT NULL,
    skip bigint DEFAULT NULL,
    likes bigint[] DEFAULT NULL,
    predict boolean DEFAULT true,
    horizon text DEFAULT 'auto',
    matching jsonpath DEFAULT NULL,
    pinned bigint[] DEFAULT NULL
) RETURNS SETOF pgrec.recommendation
LANGUAGE plpgsql STABLE PARALLEL SAFE COST 5000 ROWS 1 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    -- A filter on metadata first gets this many pages of the ranking.
    filtered_page_limit constant integer := 16;
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    model_spec pgrec_model.models :=
        pgrec_model.get_model(pgrec_model.resolve_model_name(model, fit, likes));
    filters pgrec_model.filters := pgrec_model.make_filters(
        genre, genres, min_year, max_year, min_ratings, exclude, among, matching);
    row_limit bigint := pgrec_model.validate_row_count('n', n, fit.top_n);
    row_offset bigint := pgrec_model.validate_row_count('skip', skip, 0);
    requested_horizon text := pgrec_model.validate_horizon(horizon);
    pinned_ids bigint[] := pgrec_model.validate_pins(pinned);
    request pgrec_model.prepared_request := pgrec_model.prepare_request(
        model_spec, fit, user_id, request_likes => likes, among => filters.among,
        include_seen => include_seen, horizon => requested_horizon, pinned_ids => pinned_ids,
        filters => filters);
    profile pgrec_model.user_profile := request.profile;
    candidates pgrec_model.user_candidates := request.candidates;
    predictions pgrec_model.published_predictions := request.predictions;
    scan pgrec_model.ranking_scan := request.scan;
    returned_count bigint;
BEGIN
    model_spec := request.model_spec;
    -- A rotation starts at any page, so a limit on the page number does not apply to it.
    IF pgrec_model.has_metadata_filter(filters) AND scan.page_limit > 0
       AND model_spec.candidate_source <> 'rotation' THEN
        scan.page_limit := filtered_page_limit;
        scan.is_capped := true;
    END IF;

    -- The call is written twice so that it has two cached plans.
    IF candidates.movie_ids IS NULL AND profile.dislike_threshold IS NULL THEN
        RETURN QUERY SELECT * FROM pgrec_model.build_recommendations(
            model_spec, profile, candidates, predictions, scan, fit, filters, row_limit,
            row_offset, predict, is_personalized => false);
    ELSE
        RETURN QUERY SELECT * FROM pgrec_model.build_recommendations(
            model_spec, profile, candidates, predictions, scan, fit, filters, row_limit,
            row_offset, predict, is_personalized => true);
    END IF;

    -- Few movies at the top of the ranking pass the filter, so find all that do, and continue.
    GET DIAGNOSTICS returned_count = ROW_COUNT;
    IF returned_count < row_limit AND scan.is_capped THEN
        request := pgrec_model.prepare_request(
            model_spec, fit, user_id, request_likes => likes,
            among => pgrec_model.get_matching_movie_ids(filters),
            include_seen => include_seen, horizon => requested_horizon, pinned_ids => pinned_ids,
            filters => filters);
        RETURN QUERY SELECT * FROM pgrec_model.serve_request(
            request, fit, filters, row_limit - returned_count, row_offset + returned_count,
            predict);
    END IF;
END $$;

COMMENT ON FUNCTION pgrec.recommend IS
    'A user''s top n unseen movies. n and model default to the settings. A null user_id is an '
    'anonymous user, of whom only likes are known.';
