-- What `follow` and `unfollow` call. These run as pgrec's owner, which is the role that reads the
-- followed tables afterwards.

-- Stores a source without touching its table. `columns` is a jsonb array of
-- source_column with a role, an alias and a column_name each.
CREATE FUNCTION pgrec_follow.register_source(
    source_kind pgrec_follow.source_kind, table_oid oid, columns jsonb,
    filter_text text, filter_expression text, has_dynamic_filter boolean
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    previous pgrec_follow.sources := pgrec_follow.resolve_source(source_kind);
    source pgrec_follow.sources;
    table_name text := pgrec_follow.get_qualified_name(table_oid);
BEGIN
    PERFORM pgrec_model.require_write_privilege('register_source');
    DELETE FROM pgrec_follow.sources WHERE kind = source_kind;
    source.columns := columns;
    INSERT INTO pgrec_follow.sources (
        kind, followed_name, relation_oid, relation_name, columns,
        filter_text, filter_expression, has_dynamic_filter)
    VALUES (
        source_kind, table_name, table_oid, table_name,
        pgrec_follow.resolve_columns(source, table_oid),
        filter_text, filter_expression, has_dynamic_filter)
    RETURNING * INTO source;

    -- What another table or other key columns supplied is no evidence about these.
    IF previous.relation_oid IS DISTINCT FROM table_oid
       OR previous.fingerprint -> 'keys'
          IS DISTINCT FROM pgrec_follow.get_fingerprint(source) -> 'keys' THEN
        DELETE FROM pgrec_follow.tracked_rows WHERE kind = source_kind;
    ELSE
        UPDATE pgrec_follow.sources SET tracks_rows = previous.tracks_rows WHERE kind = source_kind;
    END IF;
    DELETE FROM pgrec_follow.reconciliation_requests WHERE kind = source_kind;
END $$;

-- Replaces the triggers and generated functions of a registered source.
CREATE FUNCTION pgrec_follow.attach_source(source_kind pgrec_follow.source_kind)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgrec_model.require_write_privilege('attach_source');
    PERFORM pgrec_follow.drop_triggers(source_kind);
    PERFORM pgrec_follow.install_triggers(sources)
    FROM pgrec_follow.sources WHERE kind = source_kind;
    PERFORM pgrec_follow.compile_source(source_kind, force => true);
END $$;

CREATE FUNCTION pgrec_follow.unregister_source(source_kind pgrec_follow.source_kind)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pgrec_model.require_write_privilege('unregister_source');
    PERFORM pgrec_follow.drop_triggers(source_kind);
    DELETE FROM pgrec_follow.sources WHERE kind = source_kind;
    DELETE FROM pgrec_follow.queued_changes WHERE kind = source_kind;
    DELETE FROM pgrec_follow.reconciliation_requests WHERE kind = source_kind;
    DELETE FROM pgrec_follow.tracked_rows WHERE kind = source_kind;
    DELETE FROM pgrec.set_aside WHERE kind = source_kind::text;
END $$;

-- The number of stored rows whose keys the table lacks. It uses hash joins, like reconcile_source.
CREATE FUNCTION pgrec_follow.count_missing_rows(source_kind pgrec_follow.source_kind)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET row_security = off
SET enable_nestloop = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    row_count bigint;
BEGIN
    PERFORM pgrec_model.require_write_privilege('count_missing_rows');
    EXECUTE (SELECT format('SELECT count(*) FROM (%s) AS missing',
                           pgrec_follow.build_missing_rows_query(sources))
             FROM pgrec_follow.sources WHERE kind = source_kind)
    INTO row_count;
    RETURN row_count;
END $$;

-- Queues those rows' keys. Like any other key, each is read again before its row is deleted.
CREATE FUNCTION pgrec_follow.prune_missing_rows(source_kind pgrec_follow.source_kind)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET row_security = off
SET enable_nestloop = off SET enable_mergejoin = off SET jit = off AS $$
BEGIN
    PERFORM pgrec_model.require_write_privilege('prune_missing_rows');
    PERFORM pgrec_follow.begin_refresh_step();
    EXECUTE format(
        'INSERT INTO pgrec_follow.queued_changes (kind, user_key, movie_key)'
        ' SELECT $1, user_key, movie_key FROM (%s) AS missing',
        pgrec_follow.build_missing_rows_query(pgrec_follow.open_source(source_kind)))
    USING source_kind;
    PERFORM pgrec_follow.end_refresh_step(source_kind, NULL);
END $$;

-- The number of rows in an interaction table whose user pgrec does not have.
CREATE FUNCTION pgrec_follow.count_rows_of_unknown_users(source_kind pgrec_follow.source_kind)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
DECLARE
    source pgrec_follow.sources := (SELECT sources FROM pgrec_follow.sources WHERE kind = $1);
    row_count bigint;
BEGIN
    PERFORM pgrec_model.require_write_privilege('count_rows_of_unknown_users');
    EXECUTE format(
        'SELECT count(*)'
        ' FROM (SELECT %s FROM %s AS source_table %s WHERE inclusion.is_included) AS keys'
        ' WHERE NOT EXISTS (SELECT FROM pgrec.users'
        ' WHERE external_id = pgrec_follow.to_stored_user_key(keys.user_key))',
        pgrec_follow.build_key_list(source), source.relation_name,
        pgrec_follow.build_inclusion_join(source))
    INTO row_count;
    RETURN row_count;
END $$;

-- Evaluates the filter on the table's first rows, which raises any error that it has. Also returns
-- how many rows there are, up to row_limit, and whether a user key holds an e-mail address.
CREATE FUNCTION pgrec_follow.sample_source(
    source_kind pgrec_follow.source_kind, row_limit integer,
    OUT row_count bigint, OUT has_email_keys boolean
) LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET row_security = off SET jit = off AS $$
DECLARE
    source pgrec_follow.sources := (SELECT sources FROM pgrec_follow.sources WHERE kind = $1);
BEGIN
    PERFORM pgrec_model.require_write_privilege('sample_source');
    EXECUTE format(
        'SELECT count(is_included), bool_or(pgrec_follow.contains_email_address(user_key)) IS TRUE'
        ' FROM (SELECT %s, inclusion.is_included FROM %s AS source_table %s LIMIT $1) AS sample',
        pgrec_follow.build_key_list(source), source.relation_name,
        pgrec_follow.build_inclusion_join(source))
    INTO row_count, has_email_keys USING row_limit;
END $$;
