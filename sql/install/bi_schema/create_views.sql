-- Some BI tools hide every schema whose name is LIKE 'pg_%'. For them, the schema recommender has a
-- view of each public table and view. These run with the reader's own privileges on the original.
DO $$
DECLARE
    table_names constant name[] := ARRAY[
        'users', 'movies', 'ratings', 'watches', 'dismissals', 'impressions'];
    -- Columns that users have added to a table are left out, so that they can be dropped again.
    table_column_names constant name[] := ARRAY[
        'user_id', 'name', 'external_id', 'movie_id', 'title', 'release_year', 'genres',
        'available', 'rating_id', 'rating', 'rated_at', 'watched_at', 'dismissed_at', 'imdb_id',
        'tmdb_id', 'merged_from', 'attributes', 'variant', 'shown_at'];
    original record;
    view_column record;
BEGIN
    FOR original IN
        SELECT source.oid, relname AS name,
               string_agg(quote_ident(attname), ', ' ORDER BY attnum) AS column_list
        FROM pg_catalog.pg_class AS source JOIN pg_catalog.pg_attribute ON attrelid = source.oid
        WHERE relnamespace = 'pgrec'::regnamespace
          AND relname = ANY ({views}::name[] || table_names)
          AND attnum > 0 AND NOT attisdropped
          AND (relkind = 'v' OR attname = ANY (table_column_names))
          -- A user's own relation of this name is left alone.
          AND NOT EXISTS (
              SELECT FROM pg_catalog.pg_class AS existing
              WHERE existing.relnamespace = 'recommender'::regnamespace
                AND existing.relname = source.relname
                AND 'security_invoker=true' <> ALL (coalesce(existing.reloptions, ARRAY[''])))
        GROUP BY source.oid, relname
    LOOP
        EXECUTE format(
            'CREATE OR REPLACE VIEW recommender.%1$I WITH (security_invoker = true)'
            ' AS SELECT %2$s FROM pgrec.%1$I; COMMENT ON VIEW recommender.%1$I IS %3$L',
            original.name, original.column_list, obj_description(original.oid, 'pg_class'));
        FOR view_column IN
            SELECT attname, col_description(original.oid, source.attnum) AS comment
            FROM pg_catalog.pg_attribute AS source
            JOIN pg_catalog.pg_attribute AS bi_view USING (attname)
            WHERE source.attrelid = original.oid
              AND bi_view.attrelid = format('recommender.%I', original.name)::regclass
        LOOP
            EXECUTE format('COMMENT ON COLUMN recommender.%I.%I IS %L',
                           original.name, view_column.attname, view_column.comment);
        END LOOP;
    END LOOP;
END $$
