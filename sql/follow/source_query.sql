-- Builds the text of the queries that read a followed table, from source_expressions.sql's parts.

-- Returns a query for one source_row per distinct key. from_clause defines `keys`,
-- `source_table` and `inclusion`, and excludes invalid keys. Of several rows with one key, the
-- latest that pgrec can store is chosen. OFFSET 0 has each rating converted once.
CREATE FUNCTION pgrec_follow.build_row_query(source pgrec_follow.sources, from_clause text)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pgrec_follow.render_template($sql$
        SELECT latest.user_key, latest.movie_key, relation_oid, is_included,
               latest.name, latest.title, latest.release_year, latest.genres, latest.attributes,
               rating, occurred_at, stored_user_key, users.user_id, movies.movie_id,
               is_included AND is_on_scale AND movies.movie_id IS NOT NULL AS is_storable,
               CASE WHEN is_included AND movies.movie_id IS NULL THEN 'unknown movie'
                    WHEN has_off_scale_rating THEN 'off the scale'
               END AS expected_set_aside_reason,
               set_aside.reason AS stored_set_aside_reason
        FROM (
            SELECT DISTINCT ON (user_key COLLATE "C", movie_key COLLATE "C")
                   *, pgrec_follow.to_stored_user_key(user_key) AS stored_user_key,
                   {has_off_scale_rating} AS has_off_scale_rating
            FROM (
                SELECT keys.user_key, keys.movie_key, source_table.tableoid AS relation_oid,
                       source_table.tableoid IS NOT NULL AND inclusion.is_included AS is_included,
                       {name} AS name, {title} AS title, {year} AS release_year,
                       {genres} AS genres, {attributes} AS attributes,
                       {rating} AS rating, {time} AS occurred_at, {tie_breaker} AS tie_breaker
                FROM {from_clause}
                OFFSET 0
            ) AS candidates, LATERAL (SELECT {is_on_scale} AS is_on_scale) AS scale_check
            ORDER BY user_key COLLATE "C", movie_key COLLATE "C", is_included DESC,
                     is_on_scale DESC, occurred_at DESC NULLS LAST, tie_breaker DESC, rating DESC,
                     name, title
        ) AS latest
        LEFT JOIN (SELECT user_id, external_id FROM pgrec.users) AS users
            ON users.external_id = stored_user_key
        LEFT JOIN (SELECT movie_id, external_id FROM pgrec.movies) AS movies
            ON movies.external_id = latest.movie_key
        LEFT JOIN pgrec.set_aside
            ON (set_aside.user_key, set_aside.movie_key, set_aside.kind)
             = (stored_user_key, latest.movie_key, {kind})$sql$,
        'kind', quote_literal(source.kind),
        'from_clause', from_clause,
        'name', pgrec_follow.build_role_expression(source, 'name'),
        'title', pgrec_follow.build_role_expression(source, 'title'),
        'year', pgrec_follow.build_role_expression(source, 'year', 'integer'),
        'genres', pgrec_follow.build_role_expression(source, 'genres', 'text[]'),
        'attributes', pgrec_follow.build_attributes_expression(source),
        'rating', pgrec_follow.build_role_expression(source, 'rating', 'double precision'),
        'time', pgrec_follow.build_role_expression(source, 'time', 'timestamptz'),
        'tie_breaker', pgrec_follow.build_role_expression(source, 'tie_breaker'),
        'is_on_scale', pgrec_follow.build_scale_condition(source, 'rating'),
        'has_off_scale_rating', CASE WHEN source.kind = 'ratings' THEN
            'bool_or(is_included AND NOT is_on_scale)'
            ' OVER (PARTITION BY user_key COLLATE "C", movie_key COLLATE "C")'
            ELSE 'false' END);
END $$;

-- A source_row for each key in the text arrays $1 (users) and $2 (movies). OFFSET 0 has each key
-- parsed once, rather than once for each row that it is compared with.
CREATE FUNCTION pgrec_follow.build_lookup_query(
    source pgrec_follow.sources, is_for_few_rows boolean
) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    user_column pgrec_follow.source_column := pgrec_follow.get_column(source, 'user');
    movie_column pgrec_follow.source_column := pgrec_follow.get_column(source, 'movie');
BEGIN
    RETURN pgrec_follow.build_row_query(source, pgrec_follow.render_template($sql$
        (SELECT *, {user_key_parser} AS parsed_user_key, {movie_key_parser} AS parsed_movie_key
         FROM (SELECT unnest($1) AS user_key, unnest($2) AS movie_key) AS text_keys
         OFFSET 0) AS keys
        LEFT JOIN {table} AS source_table ON {is_user} AND {is_movie}
        {inclusion_join}
        WHERE ({kind} = 'movies' OR keys.parsed_user_key IS NOT NULL)
          AND ({kind} = 'users' OR keys.parsed_movie_key IS NOT NULL)$sql$,
        'kind', quote_literal(source.kind),
        'table', source.relation_name,
        'user_key_parser', pgrec_follow.build_key_parser(user_column, 'user_key'),
        'movie_key_parser', pgrec_follow.build_key_parser(movie_column, 'movie_key'),
        'is_user', pgrec_follow.build_key_condition(user_column, 'keys.parsed_user_key'),
        'is_movie', pgrec_follow.build_key_condition(movie_column, 'keys.parsed_movie_key'),
        'inclusion_join', pgrec_follow.build_inclusion_join(source, is_for_few_rows)));
END $$;

-- Evaluates a filter on the rows of from_clause. reconcile_source disables nested loops for its
-- own joins, but a subquery in the filter may need them. It shares its caller's snapshot.
CREATE FUNCTION pgrec_follow.evaluate_filter(from_clause text)
RETURNS TABLE (relation_oid oid, tuple_id tid, is_included boolean) LANGUAGE plpgsql STABLE
SET enable_nestloop = on SET enable_mergejoin = on AS $$
BEGIN
    RETURN QUERY EXECUTE
        'SELECT source_table.tableoid, source_table.ctid, inclusion.is_included FROM '
        || from_clause;
END $$;

-- A source_row for each key in the table.
CREATE FUNCTION pgrec_follow.build_scan_query(source pgrec_follow.sources)
RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    rows_with_keys text := format('%s AS source_table CROSS JOIN LATERAL (SELECT %s) AS keys',
                                  source.relation_name, pgrec_follow.build_key_list(source));
    from_clause text := format('%s %s WHERE %s',
                               rows_with_keys, pgrec_follow.build_inclusion_join(source),
                               pgrec_follow.build_valid_key_condition(source));
BEGIN
    IF source.has_dynamic_filter THEN
        from_clause := format($sql$
            %s JOIN pgrec_follow.evaluate_filter(%L) AS inclusion
                ON (inclusion.relation_oid, inclusion.tuple_id)
                 = (source_table.tableoid, source_table.ctid)$sql$,
            rows_with_keys, from_clause);
    END IF;
    RETURN pgrec_follow.build_row_query(source, from_clause);
END $$;

-- The (user_key, movie_key) pairs of the users in the text array $1.
CREATE FUNCTION pgrec_follow.build_user_pairs_query(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN format(
    'SELECT DISTINCT %s FROM (SELECT %s FROM unnest($1) AS user_key OFFSET 0) AS keys (parsed_key)'
    ' JOIN %s AS source_table ON %s',
    pgrec_follow.build_key_list(source),
    pgrec_follow.build_key_parser(pgrec_follow.get_column(source, 'user'), 'user_key'),
    (source).relation_name,
    pgrec_follow.build_key_condition(pgrec_follow.get_column(source, 'user'), 'keys.parsed_key'));

-- Returns the body of a shortcut for the most common write: the only row for the pair ($1, $2),
-- whose user and movie are known and which pgrec does not hold yet. The function returns whether
-- it stored that row. Every other case is left to apply_keys.
CREATE FUNCTION pgrec_follow.build_insert_new_pair_body(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN (source).tracks_rows OR (source).relation_name <> (source).followed_name
THEN 'RETURN false' ELSE pgrec_follow.render_template($sql$
    INSERT INTO pgrec.{kind} (user_id, movie_id, {value_columns})
    SELECT min(users.user_id), min(movies.movie_id), {values}
    FROM pgrec.users, pgrec.movies, {table} AS source_table {inclusion_join}
    WHERE users.external_id = $1 AND movies.external_id = $2 AND {is_user} AND {is_movie}
      AND NOT EXISTS (SELECT FROM pgrec.set_aside
                      WHERE (set_aside.user_key, set_aside.movie_key) = ($1, $2))
    HAVING count(*) = 1
       AND bool_and(source_table.tableoid = {table_oid} AND inclusion.is_included AND {is_on_scale})
    ON CONFLICT DO NOTHING;
    RETURN FOUND$sql$,
    'kind', (source).kind::text,
    'table', (source).relation_name,
    'table_oid', (source).relation_oid::text,
    'value_columns', pgrec_follow.get_value_columns((source).kind),
    'values', concat_ws(', ',
        CASE WHEN (source).kind = 'ratings' THEN format(
            'min(%s)', pgrec_follow.build_role_expression(source, 'rating', 'double precision'))
        END,
        format('min(%s)', pgrec_follow.build_role_expression(source, 'time', 'timestamptz'))),
    'is_user',
    pgrec_follow.build_parameter_condition(pgrec_follow.get_column(source, 'user'), '$1'),
    'is_movie',
    pgrec_follow.build_parameter_condition(pgrec_follow.get_column(source, 'movie'), '$2'),
    'inclusion_join', pgrec_follow.build_inclusion_join(source, is_for_few_rows => true),
    'is_on_scale', pgrec_follow.build_scale_condition(
        source, pgrec_follow.build_role_expression(source, 'rating', 'double precision'))) END;
