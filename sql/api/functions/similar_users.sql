-- Only the candidates' histories are read.
CREATE FUNCTION pgrec.similar_users(
    user_id bigint, n bigint DEFAULT NULL, among bigint[] DEFAULT NULL
) RETURNS SETOF pgrec.similar_user
LANGUAGE plpgsql STABLE PARALLEL SAFE COST 5000 ROWS 10 SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
#variable_conflict use_column
DECLARE
    -- How many more users to compare than are requested.
    candidate_margin constant integer := 400;
    fit pgrec_model.fit := (SELECT fit FROM pgrec_model.fit);
    row_limit bigint := pgrec_model.validate_row_count('n', n, fit.top_n);
    own_ids bigint[];
    own_deviations double precision[];
    own_norm double precision;
    candidate_ids bigint[];
BEGIN
    PERFORM pgrec_model.require_user($1);
    SELECT * INTO own_ids, own_deviations, own_norm FROM pgrec_model.get_taste_vector($1, fit);
    candidate_ids := coalesce(among, pgrec_model.find_similar_user_candidates(
        own_ids, own_deviations, fit, row_limit + candidate_margin));

    RETURN QUERY
    SELECT (row_number() OVER (ORDER BY similarity DESC, user_id))::integer AS rank, user_id, name,
           similarity, n_shared, user_external_id
    FROM (SELECT * FROM pgrec_model.user_rows
          WHERE user_id = ANY (candidate_ids) AND user_id <> $1 OFFSET 0) AS candidates,
         pgrec_model.get_taste_vector(user_id, fit) AS other,
         LATERAL (
             SELECT pgrec_model.divide_or_zero(
                        sum(deviation * own_deviations[width_bucket(movie_id, own_ids)]),
                        own_norm * other.norm) AS similarity,
                    count(*)::integer AS n_shared
             FROM (SELECT unnest(other.movie_ids) AS movie_id,
                          unnest(other.deviations) AS deviation) AS items
             WHERE pgrec_model.contains_sorted_id(movie_id, own_ids)
         ) AS comparison
    WHERE n_shared > 0
    ORDER BY rank
    LIMIT row_limit;
END $$;

COMMENT ON FUNCTION pgrec.similar_users IS
    'The n users whose taste is closest, of those who share a movie. among restricts it to some.';
