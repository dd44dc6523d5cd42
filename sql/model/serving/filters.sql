-- A predicate yields a JSON boolean, or JSON null, even for a movie with no attributes. Any other
-- path would match no movie without an error.
CREATE FUNCTION pgrec_model.validate_predicate(matching jsonpath)
RETURNS jsonpath LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF (jsonb_path_query_first('{}', matching, silent => true) IN ('true', 'false', 'null'))
       IS NOT TRUE THEN
        RAISE EXCEPTION 'matching must be a condition; got %.', matching USING ERRCODE = 'RC004',
            HINT = 'Write one such as $.runtime < 100 && $.language == "fr" or $.is_new == true.';
    END IF;
    RETURN matching;
END $$;

CREATE FUNCTION pgrec_model.make_filters(
    genre text, genres text[], min_year integer, max_year integer, min_ratings bigint,
    exclude bigint[], among bigint[], matching jsonpath
) RETURNS pgrec_model.filters LANGUAGE sql STABLE PARALLEL SAFE
RETURN ROW(
    lower(nullif(array_remove(genres || genre, NULL), '{}')::text)::text[],
    min_year,
    max_year,
    min_ratings,
    pgrec_model.sort_distinct_ids(exclude),
    pgrec_model.sort_distinct_ids(among),
    pgrec_model.validate_predicate(matching)
)::pgrec_model.filters;

CREATE FUNCTION pgrec_model.has_metadata_filter(filters pgrec_model.filters)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN num_nonnulls(
    (filters).genres, (filters).min_year, (filters).max_year, (filters).matching) > 0;

CREATE FUNCTION pgrec_model.has_any_genre(movie_genres text[], requested_genres text[])
RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN requested_genres IS NULL OR requested_genres && lower(movie_genres::text)::text[];

-- n_ratings is null where the caller does not have it. It is then looked up if it is needed.
CREATE FUNCTION pgrec_model.matches_filters(
    movie pgrec_model.movie_metadata, n_ratings bigint, filters pgrec_model.filters
) RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
RETURN (movie).available
   AND ((filters).min_year IS NULL OR (movie).release_year >= (filters).min_year)
   AND ((filters).max_year IS NULL OR (movie).release_year <= (filters).max_year)
   AND ((filters).among IS NULL
        OR pgrec_model.contains_sorted_id((movie).movie_id, (filters).among))
   AND NOT pgrec_model.contains_sorted_id((movie).movie_id, (filters).exclude)
   AND ((filters).min_ratings IS NULL
        OR coalesce(n_ratings, (pgrec_model.get_movie_stats((movie).movie_id)).n_ratings)
           >= (filters).min_ratings)
   AND ((filters).matching IS NULL OR (movie).attributes @@ (filters).matching)
   AND pgrec_model.has_any_genre((movie).genres, (filters).genres);

-- It ignores min_ratings, which would need a lookup per movie. The list applies that later.
-- Comparing genres is slow, so each distinct array of genres is compared once.
CREATE FUNCTION pgrec_model.get_matching_movie_ids(filters pgrec_model.filters)
RETURNS bigint[] LANGUAGE plpgsql STABLE PARALLEL SAFE
SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    requested_genres text[] := filters.genres;
BEGIN
    filters.genres := NULL;
    filters.min_ratings := NULL;
    RETURN ARRAY(
        SELECT unnest(movie_ids)
        FROM (
            SELECT genres, array_agg(movie_id) AS movie_ids
            FROM pgrec_model.movie_rows
            WHERE pgrec_model.matches_filters(
                ROW(movie_id, title, release_year, genres, available, external_id, attributes),
                NULL, filters)
            GROUP BY genres
            OFFSET 0
        ) AS genre_groups
        WHERE pgrec_model.has_any_genre(genres, requested_genres)
        ORDER BY 1);
END $$;

COMMENT ON FUNCTION pgrec_model.make_filters IS 'Normalizes a request''s filter arguments.';
COMMENT ON FUNCTION pgrec_model.has_any_genre IS
    'Whether a movie has any of these lower-case genres, in any letter case.';
COMMENT ON FUNCTION pgrec_model.matches_filters IS
    'Whether a movie is available and passes the filters.';
COMMENT ON FUNCTION pgrec_model.get_matching_movie_ids IS
    'The movies that pass the filters, by a table scan. That is ten times as fast as reading a '
    'whole ranking.';
