CREATE FUNCTION pgrec.recommend_all(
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
    predict boolean DEFAULT true,
    horizon text DEFAULT 'auto',
    matching jsonpath DEFAULT NULL,
    pinned bigint[] DEFAULT NULL
) RETURNS SETOF pgrec.user_recommendation
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off
SET enable_memoize = off AS $$
DECLARE
    -- How many more movies to prefetch than a page needs, to allow for those that a user has seen.
    prefetch_margin constant integer := 200;
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    model_spec pgrec_model.models :=
        pgrec_model.get_model(pgrec_model.resolve_model_name(model, fit));
    filters pgrec_model.filters := pgrec_model.make_filters(
        genre, genres, min_year, max_year, min_ratings, exclude, among, matching);
    row_limit bigint := pgrec_model.validate_row_count('n', n, fit.top_n);
    row_offset bigint := pgrec_model.validate_row_count('skip', skip, 0);
    requested_horizon text := pgrec_model.validate_horizon(horizon);
    pinned_ids bigint[] := pgrec_model.validate_pins(pinned);
    has_impressions boolean := (SELECT true FROM pgrec.impressions LIMIT 1) IS TRUE;
    has_feedback boolean := (has_impressions OR (SELECT true FROM pgrec.watches LIMIT 1)
                             OR (SELECT true FROM pgrec.dismissals LIMIT 1)) IS TRUE;
    eligible_ids bigint[] := filters.among;
    matching_ids bigint[];
    prefetch record;
    prefetched pgrec_model.filtered_candidate[];
    remaining_scan pgrec_model.ranking_scan;
BEGIN
    -- Both queries sort afterwards, because workers that return rows in order wait for each other.
    IF model_spec.candidate_source = 'ranking' AND pinned_ids IS NULL AND NOT has_impressions THEN
        -- Parallel workers read the profiles, while the leader reads the ranking that they share.
        prefetch := pgrec_model.prefetch_ranking(
            model_spec, filters, row_limit + row_offset + prefetch_margin);
        prefetched := prefetch.prefetched;
        remaining_scan := prefetch.remaining_scan;
        RETURN QUERY
        SELECT *
        FROM (
            SELECT user_id, name, rank, movie_id, title, release_year, score, predicted_rating,
                   list.model, because_movie_id, user_external_id, label, external_id, because_label
            FROM (
                SELECT user_id, name, user_external_id,
                       pgrec_model.get_user_profile(
                           user_id, fit, include_seen,
                           reads_feedback => has_feedback) AS profile
                FROM pgrec_model.user_rows
                WHERE pgrec_model.add_planner_cost(user_id)
                OFFSET 0
            ) AS profiles,
            pgrec_model.build_recommendations(
                model_spec, profile, NULL, NULL, remaining_scan, fit, filters, row_limit,
                row_offset, predict, is_personalized => false, prefetched => prefetched) AS list
            OFFSET 0
        ) AS lists
        ORDER BY user_id, rank;
    ELSE
        -- Looking up m matching movies beats scanning for a page of them if m is small enough.
        IF pgrec_model.has_metadata_filter(filters) THEN
            matching_ids := pgrec_model.get_matching_movie_ids(filters);
            IF cardinality(matching_ids) < sqrt((row_limit + row_offset) * fit.n_movies) THEN
                eligible_ids := matching_ids;
            END IF;
        END IF;
        RETURN QUERY
        SELECT *
        FROM (
            SELECT user_id, name, rank, movie_id, title, release_year, score, predicted_rating,
                   list.model, because_movie_id, user_external_id, label, external_id, because_label
            FROM pgrec_model.user_rows,
                 pgrec_model.serve_request(
                     pgrec_model.prepare_request(
                         model_spec, fit, user_id, among => eligible_ids,
                         include_seen => include_seen, horizon => requested_horizon,
                         reads_feedback => has_feedback, pinned_ids => pinned_ids,
                         filters => filters),
                     fit, filters, row_limit, row_offset, predict) AS list
            WHERE pgrec_model.add_planner_cost(user_id)
            OFFSET 0
        ) AS lists
        ORDER BY user_id, rank;
    END IF;
END $$;

COMMENT ON FUNCTION pgrec.recommend_all IS
    'Every user''s list, in the order of their ids. The arguments are those of recommend.';
