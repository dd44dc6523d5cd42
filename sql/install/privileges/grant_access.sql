-- Gives a role the privileges of one access level, and revokes those of the other.

-- A DO block takes no parameters, and a role's name could end its quoting.
SELECT set_config('pgrec.grantee', {role_name}, true);

DO $$
DECLARE
    serving_functions constant name[] := ARRAY[
        'recommend', 'recommend_group', 'similar_movies', 'search_movies', 'predict',
        'predict_parts', 'predict_pairs', 'user_by_key', 'movie_by_key', 'assign_variant'];
    -- The Python client reads the last two to check the schema's version.
    serving_relations constant name[] := ARRAY[
        'movies', 'movie_scores', 'movie_rankings', 'movie_genres', 'movie_neighbors', 'models',
        'global_stats', 'settings', 'installation', 'alembic_version'];
    grantee constant text := current_setting('pgrec.grantee');
    is_serving constant boolean := {access_level} = 'serving';
    statement text;
BEGIN
    FOR statement IN
        -- A restore without privileges leaves every function open to all roles.
        SELECT format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', oid::regprocedure)
        FROM pg_catalog.pg_proc
        WHERE pronamespace = 'pgrec'::regnamespace AND proname = ANY ({functions})
          AND proacl IS NULL
        UNION ALL
        SELECT format(CASE WHEN is_serving AND proname <> ALL (serving_functions)
                           THEN 'REVOKE EXECUTE ON FUNCTION %s FROM %I'
                           ELSE 'GRANT EXECUTE ON FUNCTION %s TO %I' END,
                      oid::regprocedure, grantee)
        FROM pg_catalog.pg_proc
        WHERE pronamespace = 'pgrec'::regnamespace AND proname = ANY ({functions})
          AND provolatile <> 'v'
        UNION ALL
        SELECT format('GRANT USAGE ON SCHEMA pgrec TO %I', grantee)
        UNION ALL
        SELECT format(CASE WHEN is_serving
                           THEN 'REVOKE SELECT ON ALL TABLES IN SCHEMA pgrec FROM %I'
                           ELSE 'GRANT SELECT ON ALL TABLES IN SCHEMA pgrec TO %I' END, grantee)
        UNION ALL
        SELECT format('GRANT SELECT ON pgrec.%I TO %I', relation_name, grantee)
        FROM unnest(serving_relations) AS relation_name
        WHERE is_serving
    LOOP
        EXECUTE statement;
    END LOOP;
END $$
