-- Builds the text of the expressions, conditions and joins over one row of a followed table. In
-- that text, `source_table` is the application's table.

-- to_jsonb, with a result that does not depend on the settings of the application's session.
-- Returns null for a json value that jsonb cannot hold, such as "\u0000".
CREATE FUNCTION pgrec_follow.convert_attribute(column_value anyelement)
RETURNS jsonb LANGUAGE plpgsql STABLE STRICT
SET TimeZone = 'UTC' SET DateStyle = 'ISO' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' AS $$
BEGIN
    RETURN to_jsonb(column_value);
EXCEPTION WHEN data_exception THEN
    RETURN NULL;
END $$;

-- Returns the expression that converts a column to pgrec's type for its role. No expression can
-- fail, whatever a row holds. Returns null if the column is dropped or its type does not fit.
CREATE FUNCTION pgrec_follow.build_value_expression(item pgrec_follow.source_column)
RETURNS text LANGUAGE sql STABLE
RETURN pgrec_follow.render_template(
    CASE
        WHEN (item).type_class IS NULL THEN NULL
        WHEN (item).role IN ('user', 'movie', 'tie_breaker', 'filter') THEN '{column}'
        WHEN (item).role = 'name' THEN $sql$
            CASE WHEN NOT pgrec_follow.contains_email_address({column}::text)
                 THEN left({column}::text, 500) END$sql$
        WHEN (item).role = 'title' THEN 'left({column}::text, 500)'
        WHEN (item).role = 'year' THEN $sql$
            substring(to_jsonb({column})::text FROM '^"?(\d\d\d\d)(?!\d)')::integer$sql$
        WHEN (item).role = 'genres' AND (item).type_class = 'array' THEN $sql$
            ARRAY(SELECT genre FROM unnest({column}::text[]) AS genre
                  WHERE genre NOT IN ('', '(no genres listed)'))$sql$
        WHEN (item).role = 'genres' THEN $sql$
            ARRAY(SELECT genre
                  FROM regexp_split_to_table(btrim({column}::text, '[]" '), '"?\s*[|,;]\s*"?')
                       AS genre
                  WHERE genre NOT IN ('', '(no genres listed)', 'null'))$sql$
        WHEN (item).role = 'attribute' THEN 'pgrec_follow.convert_attribute({column})'
        WHEN (item).role = 'rating' AND (item).type_class IN ('integer', 'number') THEN $sql$
            CASE WHEN abs({column}::numeric) < 1e300
                 THEN round({column}::numeric, 12)::double precision
                 WHEN {column} IS NOT NULL THEN 'NaN' END$sql$
        WHEN (item).role = 'time' AND (item).type_class = 'timestamptz' THEN $sql$
            CASE WHEN isfinite({column}) THEN {column}::timestamptz END$sql$
        WHEN (item).role = 'time' AND (item).type_class = 'timestamp' THEN $sql$
            CASE WHEN {column} BETWEEN '0001-01-01' AND '9999-01-01'
                 THEN {column}::timestamp AT TIME ZONE 'UTC' END$sql$
        -- Seconds since 1970 or, for values past the year 5000, milliseconds.
        WHEN (item).role = 'time' AND (item).type_class IN ('integer', 'number') THEN $sql$
            CASE WHEN {column} BETWEEN 0 AND 1e11 THEN to_timestamp({column})
                 WHEN {column} BETWEEN 0 AND 1e14 THEN to_timestamp({column} / 1000.0) END$sql$
    END,
    'column', 'source_table.' || quote_ident((item).column_name));

CREATE FUNCTION pgrec_follow.list_unusable_columns(source pgrec_follow.sources)
RETURNS SETOF pgrec_follow.source_column LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM pgrec_follow.list_columns(source) AS item
    WHERE role <> 'tie_breaker' AND pgrec_follow.build_value_expression(item) IS NULL;
END;

-- The value of a role, or a null of type null_type if it has no usable column.
CREATE FUNCTION pgrec_follow.build_role_expression(
    source pgrec_follow.sources, column_role text, null_type text DEFAULT 'text'
) RETURNS text LANGUAGE sql STABLE
RETURN coalesce(pgrec_follow.build_value_expression(pgrec_follow.get_column(source, column_role)),
                'NULL::' || null_type);

-- The value of source_row.attributes, which is null if there is no usable attribute column.
CREATE FUNCTION pgrec_follow.build_attributes_expression(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT coalesce(
        string_agg(format('jsonb_build_object(%L, %s)', alias, expression), ' || '), 'NULL::jsonb')
    FROM pgrec_follow.list_columns(source) AS item,
         pgrec_follow.build_value_expression(item) AS expression
    WHERE role = 'attribute' AND expression IS NOT NULL);

-- Returns a join to source_table that defines inclusion.is_included: whether a row passes --where
-- and, for ratings, has a rating. The filter sees its columns under the names that they had when
-- `follow` ran. For many rows, the planner may hash the whole result of a subquery in the filter.
-- For few, OFFSET 0 has it plan for one row, because a cached plan must stay fast as tables grow.
CREATE FUNCTION pgrec_follow.build_inclusion_join(
    source pgrec_follow.sources, is_for_few_rows boolean DEFAULT false
) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT source.has_valid_filter OR EXISTS (
        SELECT FROM pgrec_follow.list_unusable_columns(source) WHERE role IN ('filter', 'rating')
    ) THEN
        RETURN 'CROSS JOIN (SELECT NULL::boolean AS is_included) AS inclusion';
    END IF;
    RETURN pgrec_follow.render_template($sql$
        CROSS JOIN LATERAL (
            SELECT pgrec_is_present AND ({filter}
            ) IS TRUE AS is_included
            FROM (SELECT source_table.{required_column} IS NOT NULL AS pgrec_is_present
                         {filter_columns}) AS {table_alias}
            {offset_clause}
        ) AS inclusion$sql$,
        'offset_clause', CASE WHEN is_for_few_rows THEN 'OFFSET 0' ELSE '' END,
        -- This keeps the filter from being evaluated on the nulls of a deleted row.
        'required_column', quote_ident(
            coalesce((pgrec_follow.get_column(source, 'rating')).column_name, 'tableoid')),
        'filter', coalesce(source.filter_expression, 'true'),
        'filter_columns', array_to_string(ARRAY(
            SELECT format(', source_table.%I AS %I', column_name, alias)
            FROM pgrec_follow.list_columns(source) WHERE role = 'filter'), ''),
        'table_alias', quote_ident((parse_ident(source.followed_name))[2]));
END $$;

CREATE FUNCTION pgrec_follow.build_scale_condition(
    source pgrec_follow.sources, rating_expression text
) RETURNS text LANGUAGE sql STABLE
RETURN CASE WHEN (source).kind <> 'ratings' THEN 'true' ELSE format(
    '(%s) BETWEEN (SELECT scale_min FROM pgrec.installation)'
    ' AND (SELECT scale_max FROM pgrec.installation)',
    rating_expression) END;

-- Converts the text expression key_expression to the type of a key column, or to null.
CREATE FUNCTION pgrec_follow.build_key_parser(item pgrec_follow.source_column, key_expression text)
RETURNS text LANGUAGE sql STABLE
RETURN format('pgrec_follow.parse_%s_key(%s)',
              CASE WHEN (item).type_class IN ('integer', 'uuid') THEN (item).type_class
                   ELSE 'text' END,
              key_expression);

-- True for the rows whose key column equals parsed_key, from build_key_parser. It compares in
-- the column's own type, so that the table's index serves it.
CREATE FUNCTION pgrec_follow.build_key_condition(
    item pgrec_follow.source_column, parsed_key text
) RETURNS text LANGUAGE sql STABLE
RETURN pgrec_follow.render_template(
    CASE
        WHEN (item).role IS NULL THEN 'true'
        WHEN (item).type_class IN ('integer', 'uuid') THEN '{column} = {key}'
        WHEN (item).type_class <> 'text' THEN '{column}::text = {key}'
        -- An extension's type, such as citext, may equate keys that differ as text.
        WHEN EXISTS (SELECT FROM pg_catalog.pg_operator
                     WHERE oprname = '=' AND oprleft = oprright
                       AND oprleft = to_regtype((item).type_name)
                       AND oprnamespace <> 'pg_catalog'::regnamespace)
            THEN '{column} OPERATOR({type_schema}.=) {key}::{type} AND {column}::text = {key}'
        ELSE '{column} = {key}::{type}'
    END,
    'column', 'source_table.' || quote_ident((item).column_name),
    'key', parsed_key,
    'type', (item).type_name,
    'type_schema', quote_ident((parse_ident((item).type_name))[1]));

-- True if the key columns could hold keys.user_key and keys.movie_key.
CREATE FUNCTION pgrec_follow.build_valid_key_condition(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT string_agg(
        pgrec_follow.build_key_parser(item, format('keys.%s_key', role)) || ' IS NOT NULL', ' AND ')
    FROM pgrec_follow.list_columns(source) AS item
    WHERE role IN ('user', 'movie'));

-- The select list (user_key, movie_key) over source_table.
CREATE FUNCTION pgrec_follow.build_key_list(source pgrec_follow.sources)
RETURNS text LANGUAGE sql STABLE
RETURN format('%s::text AS user_key, %s::text AS movie_key',
              pgrec_follow.build_role_expression(source, 'user'),
              pgrec_follow.build_role_expression(source, 'movie'));

-- True for the rows whose key column equals a text parameter, which is parsed once.
CREATE FUNCTION pgrec_follow.build_parameter_condition(
    item pgrec_follow.source_column, parameter text
) RETURNS text LANGUAGE sql STABLE
RETURN pgrec_follow.build_key_condition(
    item, format('(SELECT %s)', pgrec_follow.build_key_parser(item, parameter)));
