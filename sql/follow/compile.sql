-- These functions are generated for each source, so that their queries have cached plans:
--   capture_<kind>()                       the trigger function
--   read_<kind>(user_keys, movie_keys)     a source_row for each key
--   list_user_pairs_<kind>(user_keys)      the keys of those users' interactions
--   insert_new_pair_<kind>(user_key, movie_key)
-- A PL/pgSQL body is plain text, so it never blocks or cascades from the application's migrations.

CREATE FUNCTION pgrec_follow.create_capture_function(
    source_kind pgrec_follow.source_kind, body text DEFAULT 'BEGIN RETURN NULL; END'
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The application's lock_timeout must not fail its write on pgrec's queue.
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION pgrec_follow.capture_%s() RETURNS trigger'
        ' LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp'
        ' SET lock_timeout = 0 SET row_security = off AS %L',
        source_kind, body);
END $$;

CREATE FUNCTION pgrec_follow.generate_functions(source pgrec_follow.sources)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    body_format constant text := E'#variable_conflict use_column\nBEGIN %s; END';
BEGIN
    PERFORM pgrec_follow.create_capture_function(
        source.kind, pgrec_follow.build_capture_body(source));
    IF NOT pgrec_follow.has_key_columns(source) THEN
        RETURN;
    END IF;
    EXECUTE format(
        'CREATE OR REPLACE FUNCTION pgrec_follow.read_%s(text[], text[])'
        ' RETURNS pgrec_follow.source_row[] LANGUAGE plpgsql AS %L',
        source.kind,
        format(body_format, format($sql$
            IF cardinality($1) <= pgrec_follow.get_cached_plan_key_limit() THEN
                RETURN ARRAY(SELECT ROW(item.*)::pgrec_follow.source_row FROM (%s) AS item);
            END IF;
            RETURN ARRAY(SELECT ROW(item.*)::pgrec_follow.source_row FROM (%s) AS item)$sql$,
            pgrec_follow.build_lookup_query(source, is_for_few_rows => true),
            pgrec_follow.build_lookup_query(source, is_for_few_rows => false))));
    IF pgrec_follow.is_interaction_kind(source.kind) THEN
        EXECUTE format(
            'CREATE OR REPLACE FUNCTION pgrec_follow.list_user_pairs_%s(text[])'
            ' RETURNS TABLE (user_key text, movie_key text) LANGUAGE plpgsql AS %L',
            source.kind,
            format(body_format, 'RETURN QUERY ' || pgrec_follow.build_user_pairs_query(source)));
        EXECUTE format(
            'CREATE OR REPLACE FUNCTION pgrec_follow.insert_new_pair_%s(text, text)'
            ' RETURNS boolean LANGUAGE plpgsql AS %L',
            source.kind, format(body_format, pgrec_follow.build_insert_new_pair_body(source)));
    END IF;
END $$;

-- Whether PostgreSQL accepts a filter over columns of the source's current types.
CREATE FUNCTION pgrec_follow.is_valid_filter(source pgrec_follow.sources, expression text)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(
        E'SELECT (%s\n) IS TRUE FROM (SELECT %s) AS %I WHERE false',
        coalesce(expression, 'true'),
        (SELECT string_agg(format('NULL::%s AS %I', coalesce(type_name, 'text'), alias), ', ')
         FROM pgrec_follow.list_columns(source) WHERE role = 'filter'),
        (parse_ident(source.followed_name))[2]);
    RETURN true;
EXCEPTION WHEN undefined_function OR datatype_mismatch OR cannot_coerce OR undefined_object
            OR undefined_column OR undefined_table OR invalid_text_representation THEN
    RETURN false;
END $$;

-- Stores the source's current table and columns, and regenerates its functions, if either has
-- changed or if `force` is true. Returns whether it did.
CREATE FUNCTION pgrec_follow.compile_source(
    source_kind pgrec_follow.source_kind, force boolean DEFAULT false
) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    source pgrec_follow.sources := pgrec_follow.resolve_source(source_kind);
BEGIN
    -- The row lock also keeps two sessions from replacing one function at once.
    UPDATE pgrec_follow.sources
    SET relation_oid = source.relation_oid,
        relation_name = source.relation_name,
        columns = source.columns,
        unusable_roles = ARRAY(SELECT role FROM pgrec_follow.list_unusable_columns(source))
    WHERE kind = source_kind AND source.relation_oid IS NOT NULL
      AND (force OR (relation_oid, relation_name, columns)
                    IS DISTINCT FROM (source.relation_oid, source.relation_name, source.columns));
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    -- filter_expression has casts to the columns' old types, which the text as typed may not.
    source.has_valid_filter := pgrec_follow.is_valid_filter(source, source.filter_expression);
    IF NOT source.has_valid_filter AND pgrec_follow.is_valid_filter(source, source.filter_text) THEN
        source.filter_expression := source.filter_text;
        source.has_valid_filter := true;
    END IF;
    UPDATE pgrec_follow.sources
    SET filter_expression = source.filter_expression, has_valid_filter = source.has_valid_filter
    WHERE kind = source_kind;
    PERFORM pgrec_follow.generate_functions(source);
    RETURN true;
END $$;

-- Each kind always has a trigger function, so that a dump of the application's schema, triggers
-- included, restores into any database where pgrec is installed.
SELECT pgrec_follow.create_capture_function(kind)
FROM unnest(enum_range(NULL::pgrec_follow.source_kind)) AS kind;

-- schema.sql has dropped the generated functions.
SELECT pgrec_follow.compile_source(kind, force => true) FROM pgrec_follow.sources;
