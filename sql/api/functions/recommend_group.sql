CREATE FUNCTION pgrec.recommend_group(
    user_ids bigint[],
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
) RETURNS SETOF pgrec.recommendation
LANGUAGE plpgsql STABLE PARALLEL SAFE COST 5000 ROWS 10 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    max_group_size constant integer := 1000;
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    model_spec pgrec_model.models :=
        pgrec_model.get_model(pgrec_model.resolve_model_name(model, fit));
    filters pgrec_model.filters := pgrec_model.make_filters(
        genre, genres, min_year, max_year, min_ratings, exclude, among, matching);
    row_limit bigint := pgrec_model.validate_row_count('n', n, fit.top_n);
    row_offset bigint := pgrec_model.validate_row_count('skip', skip, 0);
    requested_horizon text := pgrec_model.validate_horizon(horizon);
    pinned_ids bigint[] := pgrec_model.validate_pins(pinned);
    member_ids bigint[] := pgrec_model.sort_distinct_ids(user_ids);
    group_size integer := coalesce(cardinality(member_ids), 0);
    request pgrec_model.prepared_request;
BEGIN
    IF group_size NOT BETWEEN 1 AND max_group_size THEN
        RAISE EXCEPTION 'user_ids must hold from 1 to % users; got %.', max_group_size, group_size
            USING ERRCODE = 'RC004';
    END IF;
    -- A null id means an anonymous user elsewhere. Here it is an error.
    PERFORM pgrec_model.require_user(id) FROM unnest(user_ids) AS id WHERE id IS NULL;

    request := pgrec_model.prepare_request(
        model_spec, fit, member_ids => member_ids, among => filters.among,
        include_seen => include_seen, horizon => requested_horizon, pinned_ids => pinned_ids);
    RETURN QUERY SELECT * FROM pgrec_model.serve_request(
        request, fit, filters, row_limit, row_offset, predict);
END $$;

COMMENT ON FUNCTION pgrec.recommend_group IS
    'Movies that none of the users has seen and that suit each. predicted_rating is the '
    'baseline''s for the user with the lowest bias.';
