CREATE FUNCTION pgrec.similar_movies(
    movie_id bigint,
    n bigint DEFAULT NULL,
    user_id bigint DEFAULT NULL,
    genre text DEFAULT NULL,
    min_year integer DEFAULT NULL,
    max_year integer DEFAULT NULL,
    min_ratings bigint DEFAULT NULL,
    genres text[] DEFAULT NULL,
    exclude bigint[] DEFAULT NULL,
    among bigint[] DEFAULT NULL,
    skip bigint DEFAULT NULL,
    matching jsonpath DEFAULT NULL
) RETURNS SETOF pgrec.similar_movie
LANGUAGE plpgsql STABLE PARALLEL SAFE ROWS 10 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    filters pgrec_model.filters := pgrec_model.make_filters(
        genre, genres, min_year, max_year, min_ratings, exclude, among, matching);
    row_limit bigint := pgrec_model.validate_row_count('n', n, fit.top_n);
    row_offset bigint := pgrec_model.validate_row_count('skip', skip, 0);
    profile pgrec_model.user_profile := pgrec_model.get_user_profile(user_id, fit);
    candidates pgrec_model.user_candidates;
    neighbor_user_counts integer[];
BEGIN
    PERFORM pgrec_model.require_movie(movie_id);
    SELECT neighbor_ids, weights, user_counts
    INTO candidates.movie_ids, candidates.scores, neighbor_user_counts
    FROM pgrec_model.neighbors
    WHERE neighbors.movie_id = similar_movies.movie_id AND neighbor_type = 'similarity';

    RETURN QUERY
    SELECT list.movie_id, title, release_year, score, label, external_id,
           neighbor_user_counts[array_position(candidates.movie_ids, list.movie_id)]
    FROM pgrec_model.build_recommendations(
        model_spec => NULL, profile => profile, candidates => candidates, predictions => NULL,
        scan => NULL, fit => fit, filters => filters, row_limit => row_limit,
        row_offset => row_offset, should_predict => false, is_personalized => true) AS list;
END $$;

COMMENT ON FUNCTION pgrec.similar_movies IS
    'A movie''s n nearest available neighbours, most similar first, without those that the user '
    'has seen or dismissed.';
