-- Choosing the model of a request, and running its stages up to the filters.

CREATE FUNCTION pgrec_model.resolve_model_name(
    requested_model text, fit pgrec_model.fit, request_likes bigint[] DEFAULT NULL
) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(
    nullif(coalesce(requested_model, (fit).model), 'auto'),
    CASE WHEN cardinality(request_likes) > 0 THEN 'personal' ELSE (fit).auto_model END);

CREATE FUNCTION pgrec_model.get_fallback_model(fit pgrec_model.fit, request_likes bigint[])
RETURNS pgrec_model.models LANGUAGE sql STABLE PARALLEL SAFE
RETURN pgrec_model.get_model(pgrec_model.resolve_model_name(
    coalesce((SELECT model FROM pgrec_model.built_in_models WHERE model = (fit).model), 'auto'),
    fit, request_likes));

-- The input of build_recommendations.
CREATE TYPE pgrec_model.prepared_request AS (
    -- The model that serves the request, which may be the fallback.
    model_spec pgrec_model.models,
    profile pgrec_model.user_profile,
    candidates pgrec_model.user_candidates,
    predictions pgrec_model.published_predictions,
    scan pgrec_model.ranking_scan
);

--   member_ids  a group, in place of user_id
--   among       filters.among, or the movies that pass all filters
--   filters     read only for fatigue
--   makes_list  false if only predicted ratings are needed
--   reads_feedback  false if the caller knows that there are no watches, dismissals or impressions
--   pinned_ids  the result of validate_pins
CREATE FUNCTION pgrec_model.prepare_request(
    model_spec pgrec_model.models,
    fit pgrec_model.fit,
    user_id bigint DEFAULT NULL,
    member_ids bigint[] DEFAULT NULL,
    request_likes bigint[] DEFAULT NULL,
    among bigint[] DEFAULT NULL,
    include_seen boolean DEFAULT false,
    makes_list boolean DEFAULT true,
    reads_feedback boolean DEFAULT true,
    horizon text DEFAULT 'auto',
    pinned_ids bigint[] DEFAULT NULL,
    filters pgrec_model.filters DEFAULT NULL
) RETURNS pgrec_model.prepared_request LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    -- If `among` holds more than one movie in this many, a scan soon finds enough of them.
    selective_among_divisor constant integer := 10;
    needs_history boolean := model_spec.candidate_source = 'item_knn'
                                 OR (model_spec.candidate_source = 'weights' AND makes_list);
    member_profiles pgrec_model.user_profile[];
    profile pgrec_model.user_profile;
    candidates pgrec_model.user_candidates;
    predictions pgrec_model.published_predictions;
    scan pgrec_model.ranking_scan;
    adjusted record;
BEGIN
    IF member_ids IS NULL THEN
        profile := pgrec_model.get_user_profile(
            user_id, fit, include_seen, request_likes, needs_history,
            reads_feedback AND (makes_list OR needs_history));
        IF model_spec.candidate_source = 'item_knn' THEN
            profile := pgrec_model.add_prediction_terms(profile, fit);
        END IF;
    ELSE
        member_profiles := ARRAY(
            SELECT pgrec_model.get_user_profile(
                member_id, fit, include_seen, NULL, needs_history)
            FROM unnest(member_ids) AS member_id);
        profile := pgrec_model.merge_group_profiles(member_profiles);
    END IF;

    IF model_spec.candidate_source NOT IN ('ranking', 'rotation') THEN
        IF member_ids IS NOT NULL THEN
            candidates := pgrec_model.aggregate_group_scores(
                model_spec, member_profiles, fit, profile.seen_movie_ids, horizon);
            IF model_spec.candidate_source = 'item_knn' THEN
                candidates := pgrec_model.demote_group_dislikes(candidates, member_profiles, fit);
            END IF;
        ELSIF makes_list THEN
            candidates := pgrec_model.get_user_candidates(
                model_spec, profile, fit, profile.seen_movie_ids, horizon);
        END IF;
        IF model_spec.candidate_source = 'scores' AND member_ids IS NULL THEN
            predictions := pgrec_model.get_published_predictions(user_id, model_spec.model);
        END IF;

        -- A published model that has nothing for this user falls back to a built-in one.
        IF model_spec.published_at IS NOT NULL AND (
            (makes_list AND candidates.movie_ids IS NULL)
            OR (NOT makes_list AND model_spec.candidate_source = 'scores'
                AND predictions.movie_ids IS NULL))
        THEN
            RETURN pgrec_model.prepare_request(
                pgrec_model.get_fallback_model(fit, request_likes), fit, user_id, member_ids,
                request_likes, among, include_seen, makes_list, reads_feedback,
                horizon, pinned_ids, filters);
        END IF;
    END IF;

    IF makes_list THEN
        scan := pgrec_model.plan_ranking_scan(model_spec, profile.user_id, fit, candidates);
        IF profile.has_impressions OR pinned_ids IS NOT NULL THEN
            profile.pinned_ids := pinned_ids;
            adjusted := pgrec_model.adjust_candidates(
                candidates, scan, model_spec, profile, fit, filters);
            candidates := adjusted.candidates;
            scan := adjusted.scan;
        END IF;
        IF cardinality(among) <= fit.n_movies / selective_among_divisor THEN
            candidates := pgrec_model.restrict_candidates(candidates, scan, model_spec, fit, among);
            scan.page_limit := 0;
        END IF;
    END IF;
    RETURN ROW(model_spec, profile, candidates, predictions, scan)::pgrec_model.prepared_request;
END $$;

COMMENT ON FUNCTION pgrec_model.resolve_model_name IS
    'The model that runs when requested_model, which may be null or auto, is requested.';
COMMENT ON FUNCTION pgrec_model.get_fallback_model IS
    'The model for a user whom a published model does not know.';
COMMENT ON FUNCTION pgrec_model.prepare_request IS
    'Reads the profile of a user or a group, and generates its candidates.';
