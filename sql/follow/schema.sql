-- Change data capture for an application's tables. docs/architecture.md has the design.
--
--   capture    statement triggers copy the keys of written rows into queued_changes
--   apply      the rows with those keys are read again, and pgrec's tables are made to match.
--              This is idempotent, so the order of changes does not matter
--   reconcile  a refresh compares whole tables after a change that no trigger reports
--
-- Nothing in this schema has a catalog dependency on an application's column.

-- An upgrade recreates every function except those that triggers call. Dropping one of those would
-- lock the application's tables, so they are replaced in place.
DO $$
DECLARE
    function_list text := (
        SELECT string_agg(oid::regprocedure::text, ', ')
        FROM pg_catalog.pg_proc
        WHERE pronamespace = 'pgrec_follow'::regnamespace AND prorettype <> 'trigger'::regtype);
BEGIN
    IF function_list IS NOT NULL THEN
        EXECUTE 'DROP FUNCTION ' || function_list;
    END IF;
END $$;

DROP VIEW IF EXISTS pgrec_follow.stored_interactions;
DROP TYPE IF EXISTS pgrec_follow.source_column, pgrec_follow.source_row;

-- One element of sources.columns.
CREATE TYPE pgrec_follow.source_column AS (
    -- user, movie, name, title, year, genres, attribute, rating, time, tie_breaker or filter.
    role text,
    -- The column's name when `follow` ran. sources.filter_expression refers to it by this name,
    -- and it is an attribute's key.
    alias text,
    column_name text,
    -- pg_attribute.attnum in sources.relation_oid. Null if the column has been dropped.
    column_number smallint,
    -- The result of classify_type. Null if the column has been dropped, or is ambiguous.
    type_class text,
    type_name text
);

-- The current state of one key, in the application's table and in pgrec.
CREATE TYPE pgrec_follow.source_row AS (
    user_key text,
    movie_key text,
    -- The table or partition that holds the row. Null if there is no row with this key.
    relation_oid oid,
    -- Whether a row exists and passes the filter. Null if a dropped column leaves that unknown.
    is_included boolean,
    name text,
    title text,
    release_year integer,
    genres text[],
    -- A key for each usable attribute column. An SQL null is a JSON null.
    attributes jsonb,
    rating double precision,
    occurred_at timestamptz,
    -- user_key as users.external_id stores it.
    stored_user_key text,
    user_id bigint,
    movie_id bigint,
    -- For interactions: whether pgrec must hold this row.
    is_storable boolean,
    expected_set_aside_reason text,
    stored_set_aside_reason text
);

CREATE VIEW pgrec_follow.stored_interactions AS
SELECT 'ratings'::pgrec_follow.source_kind AS kind, user_id, movie_id, rating,
       rated_at AS occurred_at
FROM pgrec.ratings
UNION ALL
SELECT 'watches', user_id, movie_id, NULL, watched_at FROM pgrec.watches
UNION ALL
SELECT 'dismissals', user_id, movie_id, NULL, dismissed_at FROM pgrec.dismissals;

CREATE FUNCTION pgrec_follow.is_interaction_kind(kind pgrec_follow.source_kind)
RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN kind IN ('ratings', 'watches', 'dismissals');

-- The columns of an interaction table beside user_id and movie_id. The last one is its time.
CREATE FUNCTION pgrec_follow.get_value_columns(kind pgrec_follow.source_kind)
RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE kind
    WHEN 'ratings' THEN 'rating, rated_at'
    WHEN 'watches' THEN 'watched_at'
    WHEN 'dismissals' THEN 'dismissed_at'
END;

-- Replaces each {name} in one pass, so that braces inside a value are left as they are.
CREATE FUNCTION pgrec_follow.render_template(template text, VARIADIC names_and_values text[])
RETURNS text LANGUAGE sql IMMUTABLE
RETURN (
    SELECT string_agg(coalesce(token[2], jsonb_object(names_and_values) ->> token[1]), ''
                      ORDER BY token_index)
    FROM regexp_matches(template, '\{(\w+)\}|([^{]+)', 'g')
         WITH ORDINALITY AS tokens (token, token_index)
);

-- On a logical subscriber to pgrec's own tables, the publisher follows the tables.
CREATE FUNCTION pgrec_follow.is_subscriber()
RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = to_regclass('pgrec.users'));
END $$;
